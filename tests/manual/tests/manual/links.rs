//! Every link leads to a file and a heading that exist.

use std::{fs, path::Path};

use mooring_manual::{Page, root};
use serde_json::Value;

fn pages() -> Vec<String> {
    let mut pages = vec![];
    for folder in ["", "clients/", "docs/", "docs/reference/"] {
        let names = fs::read_dir(root().join(folder)).unwrap().map(|it| it.unwrap().file_name());
        pages.extend(
            names
                .map(|name| format!("{folder}{}", name.display()))
                .filter(|it| it.ends_with(".md")),
        );
    }
    pages
}

fn resolves(from: &str, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target =
        if file.is_empty() { from.into() } else { Path::new(from).with_file_name("").join(file) };
    root().join(&target).exists()
        && (anchor.is_empty()
            || Page::read(target.to_str().unwrap()).anchors.iter().any(|it| it == anchor))
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    assert!(resolves("docs/cli.md", "../README.md#mooring") && resolves("docs/cli.md", "#doctor"));
    assert!(!resolves("docs/cli.md", "README.md") && !resolves("docs/cli.md", "#nurse"));
}

#[test]
fn every_link_resolves() {
    let mut broken = vec![];
    for page in pages() {
        let inward =
            Page::read(&page).links.into_iter().filter(|link| !link.starts_with("https://"));
        broken.extend(
            inward.filter(|link| !resolves(&page, link)).map(|link| format!("{page}: {link}")),
        );
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let links = Page::read("README.md").links;
    let unlisted: Vec<_> =
        pages().into_iter().filter(|it| it.starts_with("docs/") && !links.contains(it)).collect();
    assert!(unlisted.is_empty(), "{unlisted:#?}");
}

#[test]
fn each_alert_links_to_its_own_entry() {
    let file = fs::read_to_string(root().join("charts/mooring/monitoring/alerts.yaml")).unwrap();
    let rules = serde_saphyr::from_str::<Value>(&file).unwrap()["groups"][0]["rules"].take();
    let page = Page::read("docs/monitoring.md");
    for rule in rules.as_array().unwrap() {
        let (name, severity) =
            (rule["alert"].as_str().unwrap(), rule["labels"]["severity"].as_str().unwrap());
        assert_eq!(
            rule["annotations"]["runbook_url"],
            format!("docs/monitoring.md#{}", Page::anchor(name))
        );
        let entry = format!("### {name}\n\n{severity}.").to_lowercase();
        assert!(page.text.to_lowercase().contains(&entry), "docs/monitoring.md lacks {entry:?}");
    }
    assert_eq!(page.text.matches("### Mooring").count(), rules.as_array().unwrap().len());
}
