//! Works out a Cluster's templates from its ClusterClass, as Cluster API's topology controller would.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gotmpl::{Template, TemplateError};
use serde_json::{Map, Value, json};

use super::{Manifest, Plan, pools::sized, text};

/// Which of a class's templates is being patched.
#[derive(Clone, Copy)]
enum Part<'a> {
    Infrastructure,
    ControlPlane,
    Workers { class: &'a Value },
}

pub fn add(plan: &mut Plan, manifest: &Manifest, cluster: &Value) {
    let (topology, name) = (&cluster["spec"]["topology"], text(cluster, "/metadata/name"));
    let class_name = topology["class"].as_str().unwrap_or(text(topology, "/classRef/name"));
    let Some(class) =
        manifest.all("ClusterClass").find(|class| text(class, "/metadata/name") == class_name)
    else {
        return plan.pass_over(
            cluster,
            format!(
                "its ClusterClass {class_name:?} is not in the manifest; add that with another -f"
            ),
        );
    };
    let patched = |plan: &mut Plan, holder: &Value, part: Part, sizing: &Value| {
        let reference = holder.get("templateRef").unwrap_or(&holder["ref"]);
        let (kind, wanted) = (text(reference, "/kind"), text(reference, "/name"));
        let Some(mut template) = manifest.referred(class, kind, wanted).cloned() else {
            plan.pass_over(class, format!("its {kind} {wanted:?} is not in the manifest"));
            return None;
        };
        // Conversion drops an empty spec, into which patches write.
        let mut whole = json!({"spec": {"template": {"spec": {}}}});
        json_patch::merge(&mut whole, &template);
        template = whole;
        let variables = variables(class, cluster, part, sizing);
        for patch in items(&class["spec"]["patches"]) {
            if let Err(error) = apply(patch, part, &variables, &mut template) {
                plan.pass_over(
                    class,
                    format!("its patch {} is left out: {error:#}", patch["name"]),
                );
            }
        }
        Some(template)
    };

    let spec = &class["spec"];
    if let Some(template) =
        patched(plan, &spec["infrastructure"], Part::Infrastructure, &Value::Null)
    {
        let mut own = json!({"apiVersion": template["apiVersion"], "kind": "VSphereCluster", "metadata": cluster["metadata"], "spec": template["spec"]["template"]["spec"]});
        own["metadata"]["annotations"] =
            template["spec"]["template"]["metadata"]["annotations"].clone();
        plan.add_cluster(manifest, &own, name);
    }
    let workers = items(&topology["workers"]["machineDeployments"]).filter_map(|pool| {
        let of_class = items(&spec["workers"]["machineDeployments"])
            .find(|it| it["class"] == pool["class"])?;
        Some((
            &of_class.get("template").unwrap_or(of_class)["infrastructure"],
            Part::Workers { class: &pool["class"] },
            pool,
        ))
    });
    let control_plane = (
        &spec["controlPlane"]["machineInfrastructure"],
        Part::ControlPlane,
        &topology["controlPlane"],
    );
    for (holder, part, sizing) in
        [control_plane].into_iter().chain(workers).filter(|(holder, ..)| holder.is_object())
    {
        if let Some(template) = patched(plan, holder, part, sizing) {
            plan.add_pool(&template, name, sized(sizing, &topology["version"]));
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The class's defaults, the Cluster's values, then the pool's own.
fn variables(class: &Value, cluster: &Value, part: Part, sizing: &Value) -> Value {
    let topology = &cluster["spec"]["topology"];
    let defaults = items(&class["spec"]["variables"])
        .map(|it| (it, &it["schema"]["openAPIV3Schema"]["default"]));
    let given = items(&topology["variables"])
        .chain(items(&sizing["variables"]["overrides"]))
        .map(|it| (it, &it["value"]));
    let set = defaults.chain(given).filter(|(_, value)| !value.is_null());
    let mut all: Map<_, _> =
        set.map(|(it, value)| (text(it, "/name").to_owned(), value.clone())).collect();

    let mut builtin = json!({"cluster": {"name": cluster["metadata"]["name"], "namespace": cluster["metadata"]["namespace"], "topology": {"version": topology["version"]}}});
    let own = json!({"version": topology["version"], "replicas": sizing["replicas"], "class": sizing["class"], "topologyName": sizing["name"]});
    match part {
        Part::Infrastructure => {}
        Part::ControlPlane => builtin["controlPlane"] = own,
        Part::Workers { .. } => builtin["machineDeployment"] = own,
    }
    all.insert("builtin".to_owned(), builtin);
    all.into()
}

fn apply(patch: &Value, part: Part, variables: &Value, template: &mut Value) -> Result<()> {
    anyhow::ensure!(patch.get("external").is_none(), "only its extension can work it out");
    let selects = |definition: &&Value| {
        let matching = &definition["selector"]["matchResources"];
        definition["selector"]["kind"] == template["kind"]
            && match part {
                Part::Infrastructure => matching["infrastructureCluster"] == true,
                Part::ControlPlane => matching["controlPlane"] == true,
                Part::Workers { class } => {
                    items(&matching["machineDeploymentClass"]["names"]).any(|name| {
                        wildmatch::WildMatch::new(name.as_str().unwrap_or_default())
                            .matches(class.as_str().unwrap_or_default())
                    })
                }
            }
    };
    let steps: Vec<_> = items(&patch["definitions"])
        .filter(selects)
        .flat_map(|it| items(&it["jsonPatches"]))
        .collect();
    if steps.is_empty()
        || patch["enabledIf"]
            .as_str()
            .map(|test| render(test, variables))
            .transpose()?
            .is_some_and(|on| on != true)
    {
        return Ok(());
    }
    for step in steps {
        let value = match (
            step["valueFrom"]["variable"].as_str(),
            step["valueFrom"]["template"].as_str(),
        ) {
            (Some(name), _) => {
                let pointer = format!("/{}", name.replace(['.', '['], "/").replace(']', ""));
                variables
                    .pointer(&pointer)
                    .with_context(|| format!("the variable {name} is not set"))?
                    .clone()
            }
            (None, Some(source)) => render(source, variables)?,
            (None, None) => step["value"].clone(),
        };
        let operation = serde_json::from_value(
            json!({"op": step["op"], "path": step["path"], "value": value}),
        )?;
        json_patch::patch(template, &[operation])?;
    }
    Ok(())
}

/// Of Sprig's functions, it has those that Mooring's own class uses.
fn render(source: &str, variables: &Value) -> Result<Value> {
    let texts =
        |arguments: &[gotmpl::Value]| Vec::from_iter(arguments.iter().map(ToString::to_string));
    let unsupported =
        |name: &str| TemplateError::Exec(format!("{name} is given what it cannot take"));
    let rendered = Template::new("patch")
        .func("replace", move |arguments| match &texts(arguments)[..] {
            [old, new, text] => Ok(text.replace(old, new).into()),
            _ => Err(unsupported("replace")),
        })
        .func("toJson", move |arguments| match arguments {
            [gotmpl::Value::String(text)] => Ok(json!(&**text).to_string().into()),
            [number @ (gotmpl::Value::Int(_) | gotmpl::Value::Bool(_))] => {
                Ok(number.to_string().into())
            }
            _ => Err(unsupported("toJson")),
        })
        .parse(source)?
        .execute_to_string(&for_templates(variables))?;
    serde_saphyr::from_str(&rendered).ok().context("its template gives no valid YAML")
}

fn for_templates(value: &Value) -> gotmpl::Value {
    match value {
        Value::Null => gotmpl::Value::Nil,
        Value::Bool(flag) => gotmpl::Value::Bool(*flag),
        Value::Number(number) => number
            .as_i64()
            .map_or(gotmpl::Value::Float(number.as_f64().unwrap_or_default()), gotmpl::Value::Int),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(for_templates)).into(),
        Value::Object(fields) => BTreeMap::from_iter(
            fields.iter().map(|(name, field)| (name.clone(), for_templates(field))),
        )
        .into(),
    }
}
