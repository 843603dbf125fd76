//! Two gateways behind one address.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use mooring_lab::{
    Balancer, GatewayEnv, eventually,
    vcenter::{Fault, FaultKind},
};
use mooring_tls::{Dialer, Files};

use crate::client::{Client, clone_of, count};

pub async fn killing_the_one_in_use_amid_fifty_clones_yields_fifty_vms(
    env: &GatewayEnv,
) -> Result<()> {
    let second = env.replica().await?;
    let service = Balancer::start(vec![env.gateway_address(), second.gateway_address()]).await?;
    let dialer = Dialer::mutual(Files::mutual_in(&env.certify("admin")?)).await?;
    let client = Client::over(dialer.channel(&mooring_proto::endpoint(&service.address)?));
    let requests: Vec<_> = (0..50).map(|number| clone_of(&format!("web-{number:02}"))).collect();

    // At the kill, 10 are done, 20 run in vCenter and 20 are queued.
    let slow = env.vcenter.inject(Fault::new(FaultKind::SlowClone).from_nth(11)).await?;
    let clones = try_join_all(
        requests.iter().map(|request| eventually("a clone", async || client.make(request).await)),
    );
    let sent = async |least| {
        eventually("clones to be sent", async || {
            ensure!(count(env, "CloneVM_Task").await? >= least);
            Ok(())
        })
        .await
    };
    let faults = async {
        sent(30).await?;
        env.gateway.kill().await?;
        // The survivor starts work while the first one's tasks still run.
        sent(31).await?;
        env.vcenter.clear(slow).await
    };
    let (made, ()) = tokio::try_join!(clones, faults)?;

    let vms = env.vcenter.vms().await?;
    assert_eq!(vms.len(), 50);
    for ((vm, request), made) in vms.iter().zip(&requests).zip(made) {
        assert_eq!((&vm.instance_uuid, &vm.reference), (&request.instance_uuid, &made.reference));
    }
    second.gateway.stop().await
}
