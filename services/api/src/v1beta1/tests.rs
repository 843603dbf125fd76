//! Conversion: round trips of objects drawn from the schemas, and one case for each rule.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;
use crate::{manifests::crds, v1beta2::*};

fn schema_of(kind: Kind, version: usize) -> Value {
    json!(crds::shared(kind))["spec"]["versions"][version]["schema"]["openAPIV3Schema"].take()
}

/// Values with the schema's shape and lower bounds, rich in zeros.
fn values(name: &str, schema: &Value) -> BoxedStrategy<Value> {
    let least = |keyword: &str| schema[keyword].as_f64().unwrap_or(0.0) as usize;
    let one_of = |values: Value| prop::sample::select(values.as_array().unwrap().clone()).boxed();
    match (name, schema["type"].as_str()) {
        _ if schema["enum"].is_array() => one_of(schema["enum"].clone()),
        ("guestSoftPowerOffTimeout", _) => one_of(json!(["0s", "500ms", "90s", "1h0m1.5s"])),
        ("cloneMode", _) => one_of(json!(["", "fullClone", "full"])),
        (_, None) => one_of(json!([0, 2, "4Gi"])),
        (_, Some("boolean")) => one_of(json!([false, true])),
        (_, Some("integer")) => one_of(json!([least("minimum"), 3661])),
        _ if schema["format"] == "date-time" => one_of(json!(["2026-01-02T03:04:05Z"])),
        (_, Some("string")) => one_of(json!(["a".repeat(least("minLength")), "b", "c"])),
        (_, Some("array")) => {
            prop::collection::vec(values("", &schema["items"]), least("minItems")..3)
                .prop_map(Value::from)
                .boxed()
        }
        _ if schema["additionalProperties"].is_object() => {
            prop::collection::btree_map("[xyz]", values("", &schema["additionalProperties"]), 0..3)
                .prop_map(|map| json!(map))
                .boxed()
        }
        _ => {
            let required = schema["required"].as_array().cloned().unwrap_or_default();
            let field = |(name, schema): (&String, &Value)| {
                let (name, value) = (name.clone(), values(name, schema));
                if required.contains(&json!(name)) {
                    value.prop_map(move |value| Some((name.clone(), value))).boxed()
                } else {
                    prop::option::weighted(0.7, (Just(name), value)).boxed()
                }
            };
            let fields = schema["properties"].as_object().into_iter().flatten().map(field);
            let least = least("minProperties");
            (fields.collect::<Vec<_>>())
                .prop_map(|fields| fields.into_iter().flatten().collect::<Map<_, _>>())
                .prop_filter("too few fields", move |fields| fields.len() >= least)
                .prop_map(Value::Object)
                .boxed()
        }
    }
}

fn for_objects_of(api_version: &str, check: impl Fn(Kind, Value)) {
    for kind in Kind::ALL {
        let schema = schema_of(kind, usize::from(api_version == STORED_API_VERSION));
        let config = Config {
            cases: 200,
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..Config::default()
        };
        proptest!(config, |(content in values("", &schema))| check(kind, object(kind, api_version, content)));
    }
}

fn object(kind: Kind, api_version: &str, mut content: Value) -> Value {
    content["apiVersion"] = api_version.into();
    content["kind"] = kind.name().into();
    content["metadata"] = json!({"name": "n", "namespace": "ns"});
    content
}

fn upwards(object: &Value) -> Value {
    convert(object.clone(), STORED_API_VERSION).unwrap()
}

fn downwards(object: &Value) -> Value {
    convert(object.clone(), API_VERSION).unwrap()
}

/// Fails if the API server would prune a field, or finds a required one missing.
fn assert_fits(path: &str, value: &Value, schema: &Value, with_required: bool) {
    for name in schema["required"].as_array().into_iter().flatten().filter(|_| with_required) {
        assert!(value.get(name.as_str().unwrap()).is_some(), "{path} lacks {name}");
    }
    for item in value.as_array().into_iter().flatten() {
        assert_fits(path, item, &schema["items"], with_required);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        if !path.is_empty() || name == "spec" || name == "status" {
            let known = schema["properties"].get(name).or(schema.get("additionalProperties"));
            let path = format!("{path}.{name}");
            let known = known.unwrap_or_else(|| panic!("{path} would be pruned"));
            assert_fits(&path, field, known, with_required);
        }
    }
}

/// Removes the differences that carry no meaning, and that a trip through v1beta1 evens out.
fn evened(kind: Kind, mut object: Value) -> Value {
    if let Some(Value::Array(domains)) = take(&mut object, "/status/failureDomains") {
        let Value::Object(by_name) = domains_as_map(domains) else { unreachable!() };
        put(&mut object, "/status/failureDomains", domains_as_list(by_name));
    }
    for empty in
        ["/spec/allowedNamespaces/selector", "/status/deprecated/v1beta1", "/status/deprecated"]
    {
        remove_if_empty(&mut object, empty);
    }
    blanks::remove(kind, &mut object, Blanks::Text);
    object
}

#[test]
fn nothing_is_lost_on_the_way_down_and_up() {
    let schemas = Kind::ALL.map(|kind| schema_of(kind, 0));
    for_objects_of(STORED_API_VERSION, |kind, original| {
        let old = downwards(&original);
        // A machine template with no spec has no v1beta1 form that is valid.
        let complete = kind != Kind::MachineTemplate || old.pointer(kind.spec_pointer()).is_some();
        assert_fits("", &old, &schemas[kind as usize], complete);
        assert_eq!(evened(kind, upwards(&old)), evened(kind, original));
    });
}

#[test]
fn what_v1beta1_stores_is_readable_and_survives_its_clients_writing_it_back() {
    for_objects_of(API_VERSION, |kind, original| {
        let stored = upwards(&original);
        assert_fits("", &stored, kind.schema(), false);
        assert_eq!(upwards(&downwards(&stored)), stored);
        let error = match kind {
            Kind::Cluster => serde_json::from_value::<VSphereCluster>(stored).err(),
            Kind::ClusterIdentity => serde_json::from_value::<VSphereClusterIdentity>(stored).err(),
            Kind::DeploymentZone => serde_json::from_value::<VSphereDeploymentZone>(stored).err(),
            Kind::FailureDomain if original.get("spec").is_some() => {
                serde_json::from_value::<VSphereFailureDomain>(stored).err()
            }
            Kind::Machine => serde_json::from_value::<VSphereMachine>(stored).err(),
            Kind::Vm => serde_json::from_value::<VSphereVM>(stored).err(),
            _ => None,
        };
        assert!(error.is_none(), "{error:?}");
    });
}

/// Checks that each of the two is the other's conversion.
fn assert_pair(kind: Kind, old: Value, new: Value) {
    let (old, new) = (object(kind, API_VERSION, old), object(kind, STORED_API_VERSION, new));
    assert_eq!(upwards(&old), new);
    let mut converted = downwards(&new);
    take(&mut converted, "/metadata/annotations");
    assert_eq!(converted, old);
}

#[test]
fn fields_move_to_their_places() {
    assert_pair(
        Kind::Machine,
        json!({
            "spec": {"namingStrategy": {"template": "t"}, "guestSoftPowerOffTimeout": "5m0s"},
            "status": {"ready": true, "conditions": ["old"], "v1beta2": {"conditions": ["new"]}, "failureReason": "r"},
        }),
        json!({
            "spec": {"naming": {"template": "t"}, "guestSoftPowerOffTimeoutSeconds": 300},
            "status": {
                "initialization": {"provisioned": true},
                "conditions": ["new"],
                "deprecated": {"v1beta1": {"conditions": ["old"], "failureReason": "r"}},
            },
        }),
    );
    let reference = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "ns", "name": "s"});
    assert_pair(
        Kind::Vm,
        json!({"spec": {"bootstrapRef": reference}, "status": {"ready": true}}),
        json!({"spec": {"bootstrapRef": {"name": "s"}}, "status": {"ready": true}}),
    );
    let unset = json!({"controlPlaneEndpoint": {"host": "", "port": 0}});
    let domains =
        json!([{"name": "a", "controlPlane": false}, {"name": "b", "controlPlane": true}]);
    assert_pair(
        Kind::Cluster,
        json!({"spec": unset, "status": {"failureDomains": {"b": {"controlPlane": true}, "a": {}}}}),
        json!({"spec": {}, "status": {"failureDomains": domains}}),
    );
    assert_pair(Kind::ClusterTemplate, json!({"spec": {"template": {"spec": unset}}}), json!({}));
    assert_pair(
        Kind::DeploymentZone,
        json!({"spec": {"failureDomain": "d", "placementConstraint": {}}, "status": {"ready": false}}),
        json!({"spec": {"failureDomain": "d"}, "status": {"ready": false}}),
    );
    assert_pair(
        Kind::ClusterIdentity,
        json!({"spec": {"allowedNamespaces": {"selector": {}}}}),
        json!({"spec": {"allowedNamespaces": {}}}),
    );
}

#[test]
fn a_zero_is_explicit_only_if_it_was_saved_so_or_is_required() {
    let devices = |devices: Value| json!({"spec": {"network": {"devices": devices}}});
    let stored = |devices_| object(Kind::Vm, STORED_API_VERSION, devices(devices_));
    let routes = json!([{"metric": 0}]);
    let written =
        object(Kind::Vm, API_VERSION, devices(json!([{"dhcp4": false, "routes": routes}])));
    assert_eq!(upwards(&written), stored(json!([{"routes": routes}])));

    let mut old = downwards(&stored(json!([{"dhcp4": true, "dhcp6": false}])));
    assert_eq!(old["spec"]["network"]["devices"], json!([{"dhcp4": true}]));
    old["spec"]["network"]["devices"] = json!([{"dhcp4": false}]);
    assert_eq!(upwards(&old), stored(json!([{"dhcp6": false}])));
    old["spec"]["network"]["devices"] = json!([{"dhcp6": false}, {}]);
    assert_eq!(upwards(&old), stored(json!([{}, {}])));
}

#[test]
fn no_content_fails_a_conversion() {
    let spec = json!({"guestSoftPowerOffTimeout": "soon", "numCPUs": 0, "failureDomain": "gone", "network": 7});
    let mut old = object(Kind::Machine, API_VERSION, json!({"spec": spec, "status": []}));
    put(&mut old, SAVED, json!("{broken"));
    let stored = upwards(&old);
    assert_eq!(stored["spec"], json!({"guestSoftPowerOffTimeoutSeconds": "soon", "network": 7}));
    assert_eq!(downwards(&stored)["spec"]["guestSoftPowerOffTimeout"], "soon");

    let error = convert(old, "infrastructure.cluster.x-k8s.io/v1alpha4").unwrap_err();
    assert!(error.contains("v1alpha4"), "{error}");
}
