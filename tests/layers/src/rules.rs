//! Which imports are allowed.

use std::collections::BTreeSet;

use crate::source::{Crate, Import};

/// The reconciler's top-level modules, from the highest layer to the lowest.
const LAYERS: &[&[&str]] =
    &[&["app"], &["adapters", "webhooks"], &["controllers"], &["rules"], &["runtime"], &["state"]];

/// The root imports every module, so importing it back is upward, and a cycle.
const FROM_ROOT: &str = "is in the crate's root; import it from the module that defines it";

/// The reconciler's rule: imports go down the layers, and controllers stand apart.
pub fn layer_violations(source: &Crate) -> Vec<String> {
    let unplaced = source.modules.iter().filter(|module| depth(module).is_none());
    let unplaced = unplaced.map(|module| format!("lib.rs: the module {module} is in no layer"));
    let wrong = source.imports.iter().filter_map(|import| {
        let why = layer_objection(source, import)?;
        Some(format!("{import} {why}"))
    });
    unplaced.chain(wrong).collect()
}

fn depth(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn layer_objection(source: &Crate, import: &Import) -> Option<String> {
    let from = import.from[0].as_str();
    let Some(to) = target(source, import) else { return Some(FROM_ROOT.to_owned()) };
    if from != to {
        let is_downward = depth(to)? > depth(from)?;
        return if is_downward { None } else { Some(format!("is not below {from}")) };
    }
    // `controllers::tests` belongs to controllers/mod.rs, which may import every controller.
    let controller = import.from.get(1).filter(|child| *child != "tests")?;
    if from == "controllers" && import.to.get(1) != Some(controller) {
        return Some(format!("is outside the controller {controller}; move it to a lower layer"));
    }
    None
}

/// The gateway's rule: no top-level module imports itself by way of others.
pub fn cycles(source: &Crate) -> Vec<String> {
    let mut edges = BTreeSet::new();
    let mut firsts = Vec::new();
    let mut violations = Vec::new();
    for import in &source.imports {
        let from = import.from[0].as_str();
        match target(source, import) {
            None => violations.push(format!("{import} {FROM_ROOT}")),
            Some(to) if to != from && edges.insert((from, to)) => firsts.push((import, from, to)),
            Some(_) => {}
        }
    }
    for (import, from, to) in firsts {
        if reachable(&edges, to).contains(from) {
            violations.push(format!("{import} makes a cycle, since {to} leads back to {from}"));
        }
    }
    violations
}

fn reachable<'a>(edges: &BTreeSet<(&'a str, &'a str)>, start: &'a str) -> BTreeSet<&'a str> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(module) = pending.pop() {
        if reached.insert(module) {
            pending.extend(edges.iter().filter(|(from, _)| *from == module).map(|(_, to)| *to));
        }
    }
    reached
}

/// The top-level module that is imported from, or `None` for the root and its own items.
fn target<'a>(source: &Crate, import: &'a Import) -> Option<&'a str> {
    import.to.first().filter(|top| source.modules.contains(*top)).map(String::as_str)
}
