//! The gateway and `mooring` as programs: flags, files, output, metrics and traces.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use mooring_lab::{GatewayEnv, Traces, eventually, product, spawn};
use serde_json::{Value, json};
use tokio::{
    process::{Child, Command},
    time::timeout,
};
use uuid::Uuid;

use crate::client::Client;

/// The exit status, standard output and standard error.
pub async fn run(
    env: &GatewayEnv,
    program: &str,
    arguments: &[&str],
) -> Result<(i32, String, String)> {
    let mut command = Command::new(product(program)?);
    command.args(arguments).envs(env.client_environment()).current_dir(&env.directory);
    let output = timeout(Duration::from_secs(60), command.kill_on_drop(true).output()).await??;
    let status = output.status.code().unwrap_or(-1);
    Ok((status, String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?))
}

/// A program that runs until it is dropped, with its output in a file.
pub struct Running {
    output: PathBuf,
    _child: Child,
}

impl Running {
    pub fn start(env: &GatewayEnv, command: &mut Command) -> Result<Self> {
        let output = env.directory.join(format!("{}.out", Uuid::new_v4()));
        let file = fs::File::create(&output)?;
        let child = spawn(command.stdout(file.try_clone()?).stderr(file))?;
        Ok(Self { output, _child: child })
    }

    /// Waits for a line that holds all these words, and returns it.
    pub async fn prints(&self, words: &[&str]) -> Result<String> {
        eventually(&format!("a line with {words:?}"), async || {
            let text = fs::read_to_string(&self.output)?;
            let mut complete = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            let line = complete.find(|line| words.iter().all(|word| line.contains(word)));
            line.map(str::to_owned).context(text.clone())
        })
        .await
    }
}

pub async fn a_bad_flag_or_file_gives_one_line(env: &GatewayEnv) -> Result<()> {
    fs::write(
        env.directory.join("bad.yaml"),
        "connections:\n- {name: a, password: hunter2, pasword: b}\n",
    )?;
    fs::write(
        env.directory.join("anchor.yaml"),
        "connections:\n- name: a\n  password: &hunter2 b\n",
    )?;
    fs::write(env.directory.join("clients.yaml"), "clients: [{name: a, role: register}]")?;
    let in_use = format!("--listen={}", env.gateway_address());
    for (argument, expected) in [
        ("--max-concurrent-clones=0", "--max-concurrent-clones"),
        ("--idle-timeout=soon", "such as 30s"),
        ("--listen=nonsense", "HOST:PORT"),
        ("--config=absent.yaml", "cannot read absent.yaml"),
        ("--config=bad.yaml", "bad.yaml: line 2"),
        ("--config=anchor.yaml", "put the password in single quotes"),
        ("--memory-limit=lots", "such as 512Mi"),
        ("--listen=:0", "beyond loopback; pass --tls-dir"),
        ("--config=clients.yaml", "cannot be told apart without --tls-dir"),
        ("--tls-dir=absent", "--tls-dir: cannot read absent/tls.crt"),
        (&in_use, "cannot listen"),
    ] {
        let (status, _, error) = run(env, "vcenter-gateway", &[argument]).await?;
        assert!(status > 0 && error.lines().count() == 1, "{argument}: {status} {error}");
        assert!(error.contains(expected) && !error.contains("hunter2"), "{argument}: {error}");
    }
    Ok(())
}

pub async fn the_password_and_the_bundle_can_come_from_files(env: &GatewayEnv) -> Result<()> {
    let mut connection = env.connection();
    let settings = connection.as_object_mut().unwrap();
    let password = settings.remove("password").unwrap();
    fs::write(env.beside_configuration("password"), format!("{}\r\n", password.as_str().unwrap()))?;
    let joined = env.authority.pem().trim_end().to_owned() + &env.vcenter.trust.ca;
    fs::write(env.beside_configuration("ca.pem"), joined.replace('\n', "\r\n"))?;
    settings.remove("thumbprints");
    settings
        .extend([("passwordFile".into(), "password".into()), ("caFile".into(), "ca.pem".into())]);
    env.configure_gateway(&json!({"connections": [connection]})).await?;
    Client::of(env).create("web-1").await.map(drop)
}

pub async fn grpcurl_needs_only_reflection(env: &GatewayEnv) -> Result<()> {
    let id = Client::of(env).create("web-1").await?;
    let method = "vcenter.gateway.v1.VirtualMachineService/LookupVirtualMachine";
    let found = env.grpcurl(method, &json!({"identity": {"biosUuid": id.bios_uuid}})).await?;
    assert_eq!(found["present"]["vm"]["displayName"], "web-1");
    assert_eq!(env.grpcurl("grpc.health.v1.Health/Check", &json!({})).await?["status"], "SERVING");
    Ok(())
}

pub async fn a_clone_shows_in_metrics_and_in_one_trace(env: &GatewayEnv) -> Result<()> {
    let traces = Traces::start()?;
    env.gateway.trace_to(&traces).await?;
    Client::of(env).create("web-1").await?;
    let metrics = env.gateway.metrics().await?;
    for line in [
        r#"gateway_grpc_calls_total{method="CloneVirtualMachine",code="Ok"} 1"#,
        r#"gateway_vcenter_calls_total{method="CloneVM_Task",outcome="ok"} 1"#,
        r#"gateway_vcenter_call_seconds_count{method="Login"} 1"#,
        r#"gateway_operations_total{kind="clone",outcome="ok"} 1"#,
        r#"gateway_operations_in_flight{state="running"} 0"#,
        r#"gateway_vcenter_sessions{connection="connections/lab"} 1"#,
        r#"gateway_inventory_current{connection="connections/lab"} 1"#,
        r#"gateway_inventory_vms{connection="connections/lab"} 3"#,
    ] {
        assert!(metrics.lines().any(|own| own == line), "no {line} in {metrics}");
    }

    let trace_id = env.vcenter.requests("CloneVM_Task").await?.remove(0).operation_id;
    env.gateway.stop().await?;
    eventually("the trace", async || {
        let spans = traces.spans();
        ensure!(spans.iter().all(|span| span.name != "WaitForUpdatesEx"));
        let names: Vec<_> =
            spans.iter().filter(|s| s.trace_id == trace_id).map(|s| &s.name).collect();
        for wanted in ["/CloneVirtualMachine", "clone", "CloneVM_Task"] {
            ensure!(names.iter().any(|name| name.ends_with(wanted)), "{names:?}");
        }
        Ok(())
    })
    .await
}

pub async fn mooring_lists_vms(env: &GatewayEnv) -> Result<()> {
    let id = Client::of(env).boot("web-1").await?;
    let table = env.mooring(&["vm", "list"]).await?;
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    let address = env.vcenter.vm("web-1").await?.address;
    assert_eq!(
        (rows[0][0], rows[1][0], rows[1][2]),
        ("NAME", mooring_lab::vcenter::ORPHAN, "orphaned")
    );
    assert_eq!((rows[2][0], rows[2][2]), ("node-template", "template"));
    assert_eq!(
        rows[3],
        [
            "web-1",
            &id.reference,
            "on",
            &address,
            &id.bios_uuid,
            "/DC0/vm/kubernetes",
            "scenarios",
            "DC0_C0_H0"
        ]
    );

    let marked: Vec<Value> =
        serde_json::from_str(&env.mooring(&["vm", "list", "--marked", "-o", "json"]).await?)?;
    assert_eq!((marked.len(), &marked[0]["instanceUuid"]), (1, &json!(id.instance_uuid)));
    Ok(())
}

pub async fn mooring_finds_a_vm_and_its_status_tells_the_answer(env: &GatewayEnv) -> Result<()> {
    let client = Client::of(env);
    let id = client.create("web-1").await?;
    let find = async |id: &str| {
        let (status, output, _) =
            run(env, "mooring", &["vm", "find", id, "--name", "web-1", "-o", "json"]).await?;
        anyhow::Ok((status, serde_json::from_str::<Value>(&output)?))
    };
    for spelling in
        [&id.bios_uuid, &id.instance_uuid, &id.reference, &format!("vsphere://{}", id.bios_uuid)]
    {
        let (status, report) = find(spelling).await?;
        assert_eq!((status, &report["vm"]["name"]), (0, &json!("web-1")), "{spelling}");
    }
    let missing = json!({"answer": "absent", "evidence": "missing", "doubts": []});
    assert_eq!(find(&Uuid::new_v4().to_string()).await?, (3, missing));
    let (status, output, _) =
        run(env, "mooring", &["vm", "find", &Uuid::new_v4().to_string()]).await?;
    assert!(status == 4 && output.contains(mooring_lab::vcenter::ORPHAN), "{output}");

    client.succeeds(client.destroy(&id).await).await?;
    let (status, output, _) = run(env, "mooring", &["vm", "find", &id.instance_uuid]).await?;
    assert!(status == 3 && output.starts_with("absent: destroyed by gateway at 2"), "{output}");

    env.vcenter.renew_certificate().await?;
    env.gateway.restart().await?;
    let (status, report) = find(&id.bios_uuid).await?;
    assert_eq!((status, &report["reason"]), (4, &json!("CERTIFICATE_UNTRUSTED")));
    Ok(())
}

pub async fn mooring_says_which_flag_would_help(env: &GatewayEnv) -> Result<()> {
    let mut second = env.connection();
    second["name"] = "second".into();
    env.configure_gateway(&json!({"connections": [env.connection(), second]})).await?;
    let (status, _, error) = run(env, "mooring", &["vm", "list"]).await?;
    assert!(status == 1 && error.contains("--connection") && error.contains("second"), "{error}");
    assert!(
        env.mooring(&["vm", "list", "--connection", "second"]).await?.contains("node-template")
    );

    env.gateway.stop().await?;
    let (status, _, error) = run(env, "mooring", &["vm", "list"]).await?;
    assert!(status == 1 && error.contains("--gateway") && error.lines().count() == 1, "{error}");
    Ok(())
}
