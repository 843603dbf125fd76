//! Checks the generated manifests against the chart's files, and the CRDs against CAPV's.

use std::{collections::BTreeMap, env, fs, path::Path, process::ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use mooring_api::manifests::crds;
use serde_json::{Value, json};

fn main() -> ExitCode {
    let capv = env::var("MOORING_CAPV_DIR").ok();
    let mut trials = vec![];
    for (file, yaml) in crds::files() {
        let name = format!("{file} is up to date");
        trials.push(Trial::test(name, move || is_up_to_date(&file, &yaml)));
    }
    for (file, crd) in crds::all().into_iter().filter(|(file, _)| !file.contains("remediation")) {
        for version in ["v1beta1", "v1beta2"] {
            let theirs = Path::new(&capv.clone().unwrap_or_default()).join("crds").join(&file);
            let ours = json!(crd);
            let compare = move || accepts_and_keeps_what_capv_does(&ours, &theirs, version);
            let trial = Trial::test(format!("{file} has CAPV's {version}"), compare);
            trials.push(trial.with_ignored_flag(capv.is_none()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn is_up_to_date(file: &str, generated: &str) -> Result<(), Failed> {
    if fs::read_to_string(Path::new("../../charts/mooring/generated").join(file))? == generated {
        Ok(())
    } else {
        Err("run `cargo run --bin generate-crds`".into())
    }
}

/// Two schemas with the same rules accept and prune the same. Ours may only go further where
/// [`is_extension`] says.
fn accepts_and_keeps_what_capv_does(
    ours: &Value,
    capv_file: &Path,
    version: &str,
) -> Result<(), Failed> {
    let theirs: Value = serde_saphyr::from_str(&fs::read_to_string(capv_file)?)?;
    let is_machine_template = capv_file.ends_with("vspheremachinetemplates.yaml");
    let (ours, theirs) = (rules(ours, version), rules(&theirs, version));
    assert!(theirs.len() > 30, "CAPV's schema was not read");
    let differences: std::collections::BTreeSet<_> = (ours.keys().chain(theirs.keys()))
        .filter(|rule| ours.get(*rule) != theirs.get(*rule))
        .filter(|rule| !is_extension(rule, ours.contains_key(*rule), version, is_machine_template))
        .map(|rule| format!("{rule}: ours {:?}, CAPV's {:?}\n", ours.get(rule), theirs.get(rule)))
        .collect();
    if differences.is_empty() { Ok(()) } else { Err(String::from_iter(differences).into()) }
}

fn is_extension(rule: &str, we_have_it: bool, version: &str, is_machine_template: bool) -> bool {
    let capacity =
        is_machine_template && (rule.starts_with(".status") || rule == "status subresource");
    // Through v1beta1, admission never sees an empty string, and so cannot remove it.
    let may_be_empty = [".cryptoKeyID minLength", ".cryptoProfile minLength"];
    if we_have_it {
        // CAPV drops these without a word.
        let refused = [".autoConfigure", ".preferredAPIServerCidr"]
            .iter()
            .any(|field| rule.ends_with(&format!("{field} x-kubernetes-validations")));
        capacity || refused || rule.starts_with("column ")
    } else {
        version == "v1beta1" && may_be_empty.iter().any(|end| rule.ends_with(end))
    }
}

/// Everything that a version of a CRD lays down, by where it applies.
fn rules(crd: &Value, version: &str) -> BTreeMap<String, String> {
    let versions = crd["spec"]["versions"].as_array().unwrap();
    let version = versions.iter().find(|found| found["name"] == version).unwrap();
    let mut rules = BTreeMap::new();
    let mut schema = version["schema"]["openAPIV3Schema"].clone();
    // The API server knows the rest of an object by itself.
    schema["properties"]
        .as_object_mut()
        .unwrap()
        .retain(|name, _| name == "spec" || name == "status");
    collect("", &schema, &mut rules);

    let names = &crd["spec"]["names"];
    let facts = json!([
        [
            crd["spec"]["scope"],
            names["kind"],
            names["plural"],
            names["singular"],
            names["categories"]
        ],
        [version["served"], version["storage"], version["deprecated"] == true],
    ]);
    rules.insert("names and flags".into(), facts.to_string());
    if version["subresources"].get("status").is_some() {
        rules.insert("status subresource".into(), String::new());
    }
    for column in version["additionalPrinterColumns"].as_array().into_iter().flatten() {
        rules.insert(format!("column {} {}", column["name"], column["priority"]), String::new());
    }
    rules
}

fn collect(path: &str, schema: &Value, rules: &mut BTreeMap<String, String>) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let rule = match (keyword.as_str(), value) {
            ("description" | "title", _) => continue,
            // Both only spell out a default.
            ("x-kubernetes-list-type", _) if value == "atomic" => continue,
            ("anyOf", _) if schema["x-kubernetes-int-or-string"] == true => continue,
            ("properties", Value::Object(fields)) => {
                fields
                    .iter()
                    .for_each(|(name, field)| collect(&format!("{path}.{name}"), field, rules));
                continue;
            }
            ("items" | "additionalProperties", _) => {
                collect(&format!("{path}[]"), value, rules);
                continue;
            }
            (_, Value::Array(values)) => {
                let mut values: Vec<_> = values.iter().map(Value::to_string).collect();
                values.sort();
                values.join(",")
            }
            (_, Value::Number(number)) => number.as_f64().unwrap().to_string(),
            _ => value.to_string(),
        };
        rules.insert(format!("{path} {keyword}"), rule);
    }
}
