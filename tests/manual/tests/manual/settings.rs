//! The references of flags, annotations and chart values.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use clap::CommandFactory;
use mooring_manual::{Page, assert_generated, flags::sections, root};
use serde_json::Value;

#[test]
fn the_reference_of_flags_is_current() {
    let introduction = "# Flags\n\nPass these through the chart's `reconciler.extraArgs` and `gateway.extraArgs`, as `--name=value`.\n";
    let reconciler =
        sections("cluster-api-reconciler", &cluster_api_reconciler::app::Flags::command());
    let gateway = sections("vcenter-gateway", &vcenter_gateway::Flags::command());
    assert_generated("flags.md", &[introduction, &reconciler, &gateway].concat());
}

#[test]
fn the_reference_has_just_the_annotations_that_exist() {
    let source = fs::read_to_string(root().join("services/api/src/stored/annotations.rs")).unwrap();
    let names = source.split("ours!(\"").skip(1).filter_map(|rest| rest.split('"').next());
    let declared: BTreeSet<_> = names.filter(|name| !name.is_empty()).collect();
    let page = Page::read("docs/reference/annotations.md");
    assert_eq!(BTreeSet::from_iter(page.rows().map(|cells| cells[0])), declared);
}

fn leaves(path: &str, value: &Value) -> Vec<(String, Value)> {
    match value.as_object().filter(|map| !map.is_empty()) {
        Some(map) => {
            map.iter().flat_map(|(key, below)| leaves(&format!("{path}{key}."), below)).collect()
        }
        None => vec![(path.trim_end_matches('.').to_owned(), value.clone())],
    }
}

#[test]
fn the_reference_has_each_chart_value_with_its_default() {
    let file = fs::read_to_string(root().join("charts/mooring/values.yaml")).unwrap();
    let defaults = BTreeMap::from_iter(leaves("", &serde_saphyr::from_str(&file).unwrap()));
    let mut listed = BTreeMap::new();
    for cells in Page::read("docs/reference/values.md").rows() {
        for service in ["reconciler", "gateway"] {
            listed.insert(
                cells[0].replace("SERVICE", service),
                serde_json::from_str::<Value>(cells[1]).unwrap(),
            );
        }
    }
    assert_eq!(listed, defaults);
}
