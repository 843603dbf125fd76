//! Holds the services to their rules, and shows on small sources that the rules can fail.

use std::{fs, path::Path};

use mooring_layers::{Crate, cycles, layer_violations};

fn service(name: &str) -> Crate {
    Crate::read(&Path::new("../../services").join(name).join("src")).unwrap()
}

fn library(files: &[(&str, &str)]) -> anyhow::Result<Crate> {
    let directory = tempfile::tempdir()?;
    for (name, text) in files {
        let file = directory.path().join(name);
        fs::create_dir_all(file.parent().unwrap())?;
        fs::write(file, text)?;
    }
    Crate::read(directory.path())
}

/// The violations of a reconciler that has this text in one module, and nothing else.
fn violations_of(module: &str, text: &str) -> Vec<String> {
    let skeleton = "mod app { /*app*/ } mod adapters { /*adapters*/ } mod webhooks { /*webhooks*/ }
        mod controllers { /*controllers*/ mod vm { /*vm*/ mod act { /*vm::act*/ } } mod repair {} }
        mod rules { /*rules*/ } mod runtime { /*runtime*/ } mod state { /*state*/ }
        #[cfg(test)] mod fixtures { /*fixtures*/ } /*root*/";
    let place = format!("/*{module}*/");
    assert!(skeleton.contains(&place), "{module}");
    layer_violations(&library(&[("lib.rs", &skeleton.replace(&place, text))]).unwrap())
}

#[test]
fn the_reconciler_imports_downwards_only() {
    let violations = layer_violations(&service("cluster-api-reconciler"));
    assert!(violations.is_empty(), "CONTRIBUTING.md has the rules:\n{}", violations.join("\n"));
}

#[test]
fn the_gateway_has_no_import_cycle() {
    let violations = cycles(&service("vcenter-gateway"));
    assert!(violations.is_empty(), "CONTRIBUTING.md has the rules:\n{}", violations.join("\n"));
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for text in [
        "use crate::rules::X;",
        "pub use crate::{state::A, rules::{self as r}};",
        "use crate::rules::*;",
        "use super::rules::X;",
        "use self::super::rules::X;",
        "fn f() { use crate::rules::X; }",
        "fn f() { crate::rules::g(); }",
        "fn f(_: Vec<crate::rules::X>) {}",
        "fn f() { <A as crate::rules::T>::g(); }",
        "impl crate::rules::T for A {}",
        "fn f() { crate::rules::m!(); }",
        "fn f() { assert!(g(&[crate::rules::X])); }",
        "m! { fn f(a: crate::rules::X) {} }",
        "m! { use crate::{state::A, rules::X}; }",
        "macro_rules! m { () => { $crate::rules::X } }",
        "struct A { #[arg(value_parser = crate::rules::parse)] a: u8 }",
        "#[cfg(test)] mod tests { use super::super::rules::X; }",
        "fn f() { mod inner { use super::super::rules::X; } }",
    ] {
        let found = violations_of("runtime", text);
        assert_eq!(found.len(), 1, "{text}: {found:?}");
        assert!(found[0].contains("crate::rules") && found[0].ends_with("not below runtime"));
    }
}

#[test]
fn each_layer_may_import_exactly_those_below_it() {
    let all = ["app", "adapters", "webhooks", "controllers", "rules", "runtime", "state"];
    for (i, from) in all.iter().enumerate() {
        for (j, to) in all.iter().enumerate() {
            let is_allowed = i <= j && (*from, *to) != ("adapters", "webhooks");
            let found = violations_of(from, &format!("use crate::{to}::X;"));
            assert_eq!(found.is_empty(), is_allowed, "{from} imports {to}: {found:?}");
        }
    }
}

#[test]
fn what_breaks_the_layers_is_named() {
    for (module, text, complaint) in [
        ("vm", "use super::repair::X;", "outside the controller vm"),
        ("vm", "use super::reconcile;", "outside the controller vm"),
        ("vm", "use super::*;", "outside the controller vm"),
        ("vm", "use crate::controllers;", "outside the controller vm"),
        ("vm::act", "fn f() { super::super::repair::g() }", "outside the controller vm"),
        ("state", "use crate::Reexported;", "in the crate's root"),
        ("state", "use crate::*;", "in the crate's root"),
        ("state", "use crate as root;", "in the crate's root"),
        ("root", "mod helpers {}", "helpers is in no layer"),
    ] {
        let found = violations_of(module, text);
        assert!(matches!(&found[..], [one] if one.contains(complaint)), "{text}: {found:?}");
    }
}

#[test]
fn what_keeps_to_the_layers_passes() {
    for (module, text) in [
        ("root", "pub use crate::app::run;"),
        ("controllers", "use self::{vm::A, repair::B}; #[cfg(test)] mod tests { use super::*; }"),
        ("vm::act", "use super::*; use crate::controllers::vm::X; use crate::rules::Y;"),
        ("vm", "pub(in crate::controllers) fn f() {} m! { pub(super) fn g(&self) {} }"),
        ("state", "#[cfg(test)] mod tests { use crate::fixtures::*; }"),
        ("state", "/// See [`crate::app`].\n const A: &str = \"crate::app\"; use other::app::X;"),
        ("fixtures", "use crate::controllers::vm::X;"),
    ] {
        assert_eq!(violations_of(module, text), [""; 0], "{text}");
    }
}

#[test]
fn fixtures_that_the_product_can_see_are_not_exempt() {
    let source = library(&[("lib.rs", "mod fixtures {}")]).unwrap();
    assert_eq!(layer_violations(&source), ["lib.rs: the module fixtures is in no layer"]);
}

#[test]
fn modules_are_followed_into_their_files() {
    let source = library(&[
        ("lib.rs", "mod app; mod state;"),
        ("app.rs", ""),
        ("state/mod.rs", "mod cache;"),
        ("state/cache.rs", "mod index;"),
        ("state/cache/index.rs", "\nuse crate::app::X;"),
    ]);
    let expected = "state/cache/index.rs:2: crate::app::X is not below state";
    assert_eq!(layer_violations(&source.unwrap()), [expected]);
}

#[test]
fn a_module_that_cannot_be_read_is_an_error() {
    for root in ["mod missing;", "#[path = \"app.rs\"] mod state {}", "mod state { fn }"] {
        assert!(library(&[("lib.rs", root)]).is_err(), "{root}");
    }
}

#[test]
fn only_the_imports_on_a_cycle_are_reported() {
    let with = |in_c: &str| {
        let root = format!(
            "mod a {{ use crate::b::X; use crate::d::X; }} mod b {{ use crate::c::X; }} \
             mod c {{ use crate::{{c::X, d::X}}; {in_c} }} mod d {{}}"
        );
        cycles(&library(&[("lib.rs", &root)]).unwrap())
    };
    assert_eq!(with(""), [""; 0]);
    assert_eq!(
        with("fn f() { super::a::g() }"),
        [
            "lib.rs:1: crate::b::X makes a cycle, since b leads back to a",
            "lib.rs:1: crate::c::X makes a cycle, since c leads back to b",
            "lib.rs:1: crate::a::g makes a cycle, since a leads back to c",
        ]
    );
    assert!(with("use crate::Reexported;")[0].contains("in the crate's root"));
}
