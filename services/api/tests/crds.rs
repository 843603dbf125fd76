//! Checks the generated CRDs against the chart's files and against CAPV's schemas.

use std::{collections::BTreeMap, env, fs, path::Path, process::ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use mooring_api::crds;
use serde_json::Value;

fn main() -> ExitCode {
    let capv = env::var("MOORING_CAPV_DIR").ok();
    let mut trials = vec![];
    for (file, crd) in crds::all() {
        let (yaml, name) = (crds::to_yaml(&crd), file.clone());
        trials.push(Trial::test(format!("{file} is up to date"), move || {
            is_up_to_date(&name, &yaml)
        }));
        if !file.contains("remediation") {
            let theirs = Path::new(&capv.clone().unwrap_or_default()).join("crds").join(&file);
            let compare = move || has_capvs_schema(&serde_json::to_value(crd)?, &theirs);
            let trial = Trial::test(format!("{file} has CAPV's schema"), compare);
            trials.push(trial.with_ignored_flag(capv.is_none()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn is_up_to_date(file: &str, generated: &str) -> Result<(), Failed> {
    match fs::read_to_string(Path::new("../../charts/mooring/crds").join(file))? == generated {
        true => Ok(()),
        false => Err("run `cargo run --bin generate-crds`".into()),
    }
}

fn has_capvs_schema(ours: &Value, capv_file: &Path) -> Result<(), Failed> {
    let theirs: Value = serde_saphyr::from_str(&fs::read_to_string(capv_file)?)?;
    let (mut ours, theirs) = (rules(ours), rules(&theirs));
    if capv_file.ends_with("vspheremachinetemplates.yaml") {
        ours.retain(|path, _| !path.starts_with("status"));
    }
    assert!(theirs.len() > 30, "CAPV's schema was not read");
    let differences: Vec<_> = (ours.keys().chain(theirs.keys()))
        .filter(|path| ours.get(*path) != theirs.get(*path))
        .map(|path| format!("{path}: ours {:?}, CAPV's {:?}", ours.get(path), theirs.get(path)))
        .collect();
    if differences.is_empty() { Ok(()) } else { Err(differences.join("\n").into()) }
}

/// Every rule under `spec` and `status` of the v1beta2 schema, by its path.
fn rules(crd: &Value) -> BTreeMap<String, String> {
    let versions = crd["spec"]["versions"].as_array().unwrap();
    let version = versions.iter().find(|version| version["name"] == "v1beta2").unwrap();
    let mut rules = BTreeMap::new();
    for part in ["spec", "status"] {
        collect(part, &version["schema"]["openAPIV3Schema"]["properties"][part], &mut rules);
    }
    rules
}

fn collect(path: &str, schema: &Value, rules: &mut BTreeMap<String, String>) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let rule = match (keyword.as_str(), value) {
            ("description", _) => continue,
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
