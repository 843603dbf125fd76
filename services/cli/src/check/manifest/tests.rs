use proptest::prelude::*;

use super::*;

const CLUSTER: &str = "
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: w}
spec:
  clusterName: c
  replicas: 10
  strategy: {rollingUpdate: {maxSurge: 25%}}
  template:
    spec:
      version: v1.35.0
      infrastructureRef: {kind: VSphereMachineTemplate, name: t}
---
# Nothing but a comment.
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: VSphereMachineTemplate
metadata: {name: t}
spec:
  template:
    spec:
      template: ubuntu
      folder: ''
      network: {devices: [{networkName: net, dhcp4: true}]}
";

fn parsed(yaml: &str) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    manifest.add(yaml).map(|()| manifest)
}

#[test]
fn a_deployment_gives_its_template_a_size_however_the_file_was_saved() {
    for yaml in [CLUSTER.to_owned(), format!("\u{feff}{}---\r\n", CLUSTER.replace('\n', "\r\n"))] {
        let manifest = parsed(&yaml).unwrap();
        let plan = Plan::of(&manifest);
        let [Planned { what: pool, cluster, .. }] = &plan.pools[..] else {
            panic!("there is one pool")
        };
        assert_eq!(
            (pool.replicas, pool.surge, pool.version.as_deref(), &**cluster),
            (10, 3, Some("v1.35.0"), "c")
        );
        assert_eq!((&*pool.spec.template, &pool.spec.folder), ("ubuntu", &None));
        assert_eq!(manifest.mistakes(), []);
    }
}

#[test]
fn a_misspelt_field_is_named() {
    let manifest =
        parsed(&CLUSTER.replace("v1beta1", "v1beta2").replace("folder: ''", "diskGib: 40"))
            .unwrap();
    assert_eq!(
        manifest.mistakes(),
        [(
            "VSphereMachineTemplate/t".into(),
            "spec.template.spec.diskGib: is not a field; write diskGiB".into()
        )]
    );
}

#[test]
fn broken_yaml_is_placed_and_not_quoted() {
    let error =
        parsed("kind: Secret\nstringData:\n  password: 'hunter2\n").err().unwrap().to_string();
    assert!(
        error.starts_with("it is not valid YAML at line") && !error.contains("hunter2"),
        "{error}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_value_in_any_field_makes_it_panic(line in 0..CLUSTER.lines().count(), value in "(null|\\[\\]|\\{\\}|-?[0-9]{1,20}%?|x|true)") {
        let changed = CLUSTER.lines().enumerate().map(|(index, text)| match text.split_once(':') {
            Some((key, _)) if index == line => format!("{key}: {value}"),
            _ => text.to_owned(),
        });
        if let Ok(manifest) = parsed(&Vec::from_iter(changed).join("\n")) {
            manifest.mistakes();
            prop_assert!(Plan::of(&manifest).pools.iter().all(|it| (0..=it.what.replicas).contains(&it.what.surge)));
        }
    }
}

#[test]
fn a_login_that_cannot_work_is_told_and_not_quoted() {
    let told = |secret: &str| {
        let cluster = "{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: VSphereCluster, metadata: {name: c}, spec: {server: vc, identityRef: {kind: Secret, name: s}}}";
        let plan = Plan::of(
            &parsed(&format!("{cluster}\n---\n{{apiVersion: v1, kind: Secret, {secret}}}"))
                .unwrap(),
        );
        Vec::from_iter(plan.unknown.into_iter().map(|it| it.what.1)).join("; ")
    };
    assert_eq!(told("metadata: {name: s}, stringData: {password: '12345678'}"), "");
    assert_eq!(
        told("metadata: {name: s}, stringData: {password: 12345678}"),
        "its Secret \"s\" has a value that is not text; put it in quotes"
    );
    assert!(told("metadata: {name: typo}").contains("is not in the manifest"));
}

#[test]
fn a_class_may_fill_an_empty_cluster_template() {
    let yaml = "
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: VSphereClusterTemplate, metadata: {name: t}, spec: {template: {spec: {}}}}
---
kind: ClusterClass
metadata: {name: k}
spec:
  infrastructure: {ref: {kind: VSphereClusterTemplate, name: t}}
  patches:
    - definitions:
        - selector: {kind: VSphereClusterTemplate, matchResources: {infrastructureCluster: true}}
          jsonPatches: [{op: add, path: /spec/template/spec/server, valueFrom: {variable: vc.url}}]
---
{kind: Cluster, metadata: {name: c}, spec: {topology: {class: k, variables: [{name: vc, value: {url: vc.example}}]}}}
";
    assert_eq!(Plan::of(&parsed(yaml).unwrap()).clusters[0].what.0.spec.server, "vc.example");
}
