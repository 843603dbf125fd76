//! `docs/first-cluster.md`.

use std::fs;

use anyhow::{Context, Result, ensure};
use mooring_lab::{
    ClusterEnv, Port, eventually,
    kubernetes::{Workload, kind},
    repository,
    vcenter::{self, CLUSTER_USER},
};
use mooring_manual::Page;
use tokio::net::TcpStream;

use super::shell::{Shell, exports};

const CNI: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: calico-config, namespace: kube-system}}";

pub async fn the_tutorial_makes_a_cluster_and_deletes_it(env: &ClusterEnv) -> Result<()> {
    let (mut shell, workload) = (Shell::open(env).await?, env.start_workload("demo").await?);
    let (page, gateway) = (Page::read("docs/first-cluster.md"), Port::claim()?);
    fs::write(shell.directory.join("calico.yaml"), CNI)?;
    make_image(&mut shell).await?;

    let mut blocks = page.blocks_of("sh");
    let samples = blocks.next().context("the page has no commands")?;
    assert!(
        samples.lines().all(|line| line.is_empty() || line.starts_with("export ")),
        "{samples}"
    );
    shell.run(&[samples, &lab_values(env, &workload, &gateway)].concat()).await?;
    assert!(!shell.run("env").await?.contains("example.com"), "a sample address would be dialled");

    let mut had_nodes = false;
    for block in blocks {
        if block.contains("kubectl apply -f demo.yaml") {
            Workload::adapt_manifest(&shell.directory.join("demo.yaml"))?;
        }
        let printed = shell.run(block).await?;
        if block.starts_with("vcenter-gateway") {
            eventually("the gateway", async || Ok(TcpStream::connect(gateway.to_string()).await?))
                .await?;
        } else if block.contains("mooring doctor") {
            assert_eq!(env.vcenter.vm_names().await?.len(), 3);
            assert_eq!(workload.kube.names(kind::NODE).await?.len(), 3, "{printed}");
            finds_nothing_wrong(&mut shell).await?;
            had_nodes = true;
        }
    }
    assert!(had_nodes);
    shell.has_installed_the_chart().await?;
    the_sample_objects_are_valid(&mut shell, &page).await?;

    env.nothing_left().await
}

/// The lab's OVF, with a file for its disk.
async fn make_image(shell: &mut Shell) -> Result<()> {
    let ovf = fs::read_to_string(repository()?.join("tests/lab/src/vcenter/node.ovf"))?
        .replace(
            "<References/>",
            r#"<References><File ovf:id="f" ovf:href="disk.vmdk"/></References>"#,
        )
        .replace("<Disk ", r#"<Disk ovf:fileRef="f" "#);
    fs::write(shell.directory.join("node.ovf"), ovf)?;
    shell.run("echo >disk.vmdk; tar -cf node.ova node.ovf disk.vmdk").await.map(drop)
}

fn lab_values(env: &ClusterEnv, workload: &Workload, gateway: &Port) -> String {
    let texts = [
        ("GOVC_USERNAME", ""),
        ("GOVC_PASSWORD", ""),
        ("GOVC_TLS_CA_CERTS", ""),
        ("VSPHERE_SERVER", &env.vcenter.address),
        ("VSPHERE_USERNAME", CLUSTER_USER.name),
        ("VSPHERE_PASSWORD", CLUSTER_USER.password),
        ("VSPHERE_DATACENTER", vcenter::DATACENTER),
        ("VSPHERE_FOLDER", vcenter::FOLDER),
        ("VSPHERE_RESOURCE_POOL", vcenter::RESOURCE_POOL),
        ("VSPHERE_DATASTORE", vcenter::DATASTORE),
        ("CONTROL_PLANE_ENDPOINT_IP", "127.0.0.1"),
        ("CONTROL_PLANE_ENDPOINT_PORT", &workload.network.port.number.to_string()),
        ("MOORING_GATEWAY", &gateway.to_string()),
        ("REGISTRY", "registry.invalid"),
    ];
    let own = texts.into_iter().map(|(name, value)| (name, value.to_owned()));
    exports(own.chain(env.vcenter.govc_environment()))
}

async fn finds_nothing_wrong(shell: &mut Shell) -> Result<()> {
    eventually("the doctor to be content", async || {
        let printed = shell.run("mooring doctor demo").await?;
        ensure!(printed.contains("Nothing is wrong"), "{printed}");
        Ok(())
    })
    .await
}

async fn the_sample_objects_are_valid(shell: &mut Shell, page: &Page) -> Result<()> {
    let samples = page.blocks_of("yaml").next().context("the page has no manifest")?;
    let thumbprint = ["5F"; 32].join(":");
    fs::write(shell.directory.join("samples.yaml"), samples.replace("5F:6B:…", &thumbprint))?;
    shell.run("kubectl create --dry-run=server -f samples.yaml").await.map(drop)
}
