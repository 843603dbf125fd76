//! Go's `text/template` over `.machine.name`, with `trimSuffix` and `trunc`.
//!
//! Whoever may write a machine chooses the template, so its work is bounded: it cannot recurse,
//! loops little, and makes no long string.

use gotmpl::{
    MissingKey, Template, TemplateError, Value,
    parse::{CommandNode, Expr, ListNode, Node, Parser, PipeNode},
    tmap,
};

/// In bytes, of the template and of each string that it makes.
const LENGTH_LIMIT: usize = 1024;
const LOOP_LIMIT: u64 = 256;
/// The function that checks each command's result. No template can spell this name.
const GUARD: &str = "length limit";
const BUILT_IN: &str = "and call html index slice js len not or print printf println urlquery eq ge gt le lt ne trimSuffix trunc";

type Result<T, E = TemplateError> = std::result::Result<T, E>;

pub fn render(source: &str, machine: &str) -> Result<String> {
    if source.len() > LENGTH_LIMIT {
        return refuse(format!("it is longer than {LENGTH_LIMIT} bytes"));
    }
    // The parser overlooks a missing or stray `end`. Either keeps this action from coming last.
    let closed = format!("{source}{{{{0}}}}");
    let (mut tree, definitions) = Parser::new(&closed, "{{", "}}")?.parse()?;
    if !matches!(tree.nodes.pop(), Some(Node::Action(last)) if last.pos.offset >= source.len()) {
        return refuse("an end is missing, or an end or else belongs to nothing");
    }
    if !definitions.is_empty() {
        return refuse(NO_TEMPLATES);
    }
    guard_list(&mut tree)?;
    Template::new("")
        .missing_key(MissingKey::Error)
        .max_range_iters(LOOP_LIMIT)
        .func("trimSuffix", trim_suffix)
        .func("trunc", trunc)
        .func(GUARD, check_length)
        .add_parse_tree("name", tree)
        .execute_template_to_string("name", &tmap! {"machine" => tmap! {"name" => machine}})
}

const NO_TEMPLATES: &str = "define, block and template are not supported";

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(TemplateError::Exec(why.into()))
}

fn guard_list(list: &mut ListNode) -> Result<()> {
    list.nodes.iter_mut().try_for_each(|node| match node {
        Node::List(list) => guard_list(list),
        Node::Action(action) => guard_pipe(&mut action.pipe),
        Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
            guard_pipe(&mut branch.pipe)?;
            guard_list(&mut branch.body)?;
            branch.else_body.iter_mut().try_for_each(guard_list)
        }
        Node::Template(_) | Node::Define(_) => refuse(NO_TEMPLATES),
        Node::Text(_) | Node::Break(_) | Node::Continue(_) => Ok(()),
    })
}

/// Pipes each command's result through [`GUARD`].
fn guard_pipe(pipe: &mut PipeNode) -> Result<()> {
    for mut command in std::mem::take(&mut pipe.commands) {
        command.args.iter_mut().try_for_each(guard_operand)?;
        let pos = command.pos;
        let guard = CommandNode { pos, args: vec![Expr::Identifier(pos, GUARD.into())] };
        pipe.commands.extend([command, guard]);
    }
    Ok(())
}

fn guard_operand(operand: &mut Expr) -> Result<()> {
    match operand {
        Expr::Pipe(_, pipe) => guard_pipe(pipe),
        Expr::Chain(_, inner, _) => guard_operand(inner),
        // As in Go, even in a branch that the name used for checking does not take.
        Expr::Identifier(_, name) if !BUILT_IN.split(' ').any(|known| known == name.as_str()) => {
            Err(TemplateError::UndefinedFunction(name.to_string()))
        }
        _ => Ok(()),
    }
}

fn check_length(arguments: &[Value]) -> Result<Value> {
    match arguments.last() {
        Some(Value::String(text)) if text.len() > LENGTH_LIMIT => {
            refuse(format!("it makes a string longer than {LENGTH_LIMIT} bytes"))
        }
        value => Ok(value.cloned().unwrap_or(Value::Nil)),
    }
}

fn trim_suffix(arguments: &[Value]) -> Result<Value> {
    let [Value::String(suffix), Value::String(text)] = arguments else {
        return refuse("trimSuffix takes a suffix and a string");
    };
    Ok(Value::String(text.strip_suffix(&**suffix).unwrap_or(text).into()))
}

/// The first bytes of a string, or the last ones for a negative count.
fn trunc(arguments: &[Value]) -> Result<Value> {
    let [Value::Int(count), Value::String(text)] = arguments else {
        return refuse("trunc takes a whole number and a string");
    };
    let kept = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX).min(text.len());
    match if *count < 0 { text.get(text.len() - kept..) } else { text.get(..kept) } {
        Some(part) => Ok(Value::String(part.into())),
        None => refuse("trunc would split a character"),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Deserialize)]
    struct Case {
        template: String,
        machine: String,
        /// Absent where Go fails.
        name: Option<String>,
    }

    /// The test of `tests/data/naming` holds Go to the same table.
    #[test]
    fn results_are_those_of_go() {
        let cases = include_str!("../../../../tests/data/naming/cases.jsonl").lines();
        let differs = |line: &&str| {
            let case: Case = serde_json::from_str(line).unwrap();
            render(&case.template, &case.machine).ok() != case.name
        };
        assert_eq!(cases.filter(differs).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn work_is_bounded() {
        let doubling = "{{$x := `ab`}}".to_owned() + &"{{$x = print $x $x}}".repeat(45);
        let nested = format!("{{{{{}1{}}}}}", "(".repeat(500), ")".repeat(500));
        let cases = [
            (doubling.as_str(), "longer than"),
            ("{{ (printf `%9999s` `a`) | len }}", "longer than"),
            (&"a".repeat(1025), "longer than"),
            ("{{range 200}}{{range 200}}{{end}}{{end}}", "budget"),
            ("{{range 9000000000000}}{{end}}", "budget"),
            (r#"{{define "a"}}{{template "a"}}{{end}}"#, "not supported"),
            (r#"{{template "name"}}{{template "name"}}"#, "not supported"),
            (&nested, "dep"),
        ];
        for (template, words) in cases {
            let error = render(template, "m").unwrap_err().to_string();
            assert!(error.contains(words), "{template:.40}: {error}");
        }
    }
}
