//! The gateway's API, in the few words that scenarios need.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use mooring_lab::{
    GatewayEnv, eventually,
    vcenter::{self, Fault, FaultKind},
};
use mooring_proto::v1::{
    cluster_module_service_client::ClusterModuleServiceClient,
    connection_service_client::ConnectionServiceClient, lookup_virtual_machine_response::Answer,
    operation_service_client::OperationServiceClient,
    placement_service_client::PlacementServiceClient,
    virtual_machine_service_client::VirtualMachineServiceClient, *,
};
use tonic::{Response, Status, transport::Channel};
use uuid::Uuid;

pub type Reply<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Client {
    channel: Channel,
    /// Empty for the only configured connection.
    pub parent: String,
}

impl Client {
    pub fn of(env: &GatewayEnv) -> Self {
        Self::over(env.channel().expect("a valid address"))
    }

    pub fn over(channel: Channel) -> Self {
        Self { channel, parent: String::new() }
    }

    /// A client with a certificate for this name, and whatever the configuration grants it.
    pub async fn named(env: &GatewayEnv, name: &str) -> Result<Self> {
        Ok(Self::over(env.channel_with(&env.certify(name)?).await?))
    }

    pub async fn caller(&self) -> Result<Caller, Problem> {
        Ok(self.connections().get_caller(GetCallerRequest {}).await?.into_inner())
    }

    pub fn through(&self, connection: &Connection) -> Self {
        Self { parent: connection.name.clone(), ..self.clone() }
    }

    pub fn vms(&self) -> VirtualMachineServiceClient<Channel> {
        VirtualMachineServiceClient::new(self.channel.clone())
    }

    pub fn connections(&self) -> ConnectionServiceClient<Channel> {
        ConnectionServiceClient::new(self.channel.clone())
    }

    pub fn operations(&self) -> OperationServiceClient<Channel> {
        OperationServiceClient::new(self.channel.clone())
    }

    pub fn placement(&self) -> PlacementServiceClient<Channel> {
        PlacementServiceClient::new(self.channel.clone())
    }

    pub fn modules(&self) -> ClusterModuleServiceClient<Channel> {
        ClusterModuleServiceClient::new(self.channel.clone())
    }

    pub async fn ask(
        &self,
        request: LookupVirtualMachineRequest,
    ) -> Result<LookupVirtualMachineResponse> {
        let request = LookupVirtualMachineRequest { parent: self.parent.clone(), ..request };
        Ok(self.vms().lookup_virtual_machine(request).await?.into_inner())
    }

    /// The answer in a word or two, such as `present` or `unknown CLONE_PENDING`.
    pub async fn verdict(&self, request: &LookupVirtualMachineRequest) -> Result<String> {
        Ok(match self.ask(request.clone()).await?.answer.context("no answer")? {
            Answer::Present(_) => "present".to_owned(),
            Answer::Ambiguous(ambiguous) => format!("ambiguous {}", ambiguous.candidates.len()),
            Answer::Unknown(unknown) => {
                format!("unknown {}", unknown.cause.unwrap_or_default().reason().wire_name())
            }
            Answer::Absent(absent) => match absent.evidence.context("no evidence")? {
                absent::Evidence::Destroyed(by) => format!("destroyed by {}", by.user),
                absent::Evidence::Missing(missing) => {
                    format!("missing {:?}", missing.doubts().collect::<Vec<_>>())
                }
            },
        })
    }

    pub async fn expect(&self, request: &LookupVirtualMachineRequest, verdict: &str) -> Result<()> {
        let seen = self.verdict(request).await?;
        ensure!(seen == verdict, "the answer is {seen:?}, not {verdict:?}");
        Ok(())
    }

    pub async fn await_verdict(
        &self,
        request: &LookupVirtualMachineRequest,
        verdict: &str,
    ) -> Result<()> {
        eventually(verdict, async || self.expect(request, verdict).await).await
    }

    pub async fn present(&self, identity: &VmIdentity) -> Result<Present> {
        match self.ask(about(identity)).await?.answer {
            Some(Answer::Present(present)) => Ok(present),
            other => bail!("not present: {other:?}"),
        }
    }

    pub async fn vm(&self, identity: &VmIdentity) -> Result<VirtualMachine> {
        self.present(identity).await?.vm.context("no VM")
    }

    pub async fn await_vm(
        &self,
        identity: &VmIdentity,
        holds: impl Fn(&VirtualMachine) -> bool,
    ) -> Result<VirtualMachine> {
        eventually("the inventory to show it", async || {
            let vm = self.vm(identity).await?;
            ensure!(holds(&vm), "{vm:?}");
            Ok(vm)
        })
        .await
    }

    pub async fn start_clone(&self, request: &CloneVirtualMachineRequest) -> Reply<Operation> {
        let request = CloneVirtualMachineRequest { parent: self.parent.clone(), ..request.clone() };
        self.vms().clone_virtual_machine(request).await
    }

    pub async fn power_on(&self, vm: &VmIdentity) -> Reply<Operation> {
        let (parent, identity) = (self.parent.clone(), Some(vm.clone()));
        let request = PowerOnVirtualMachineRequest { parent, identity, ..Default::default() };
        self.vms().power_on_virtual_machine(request).await
    }

    pub async fn power_off(
        &self,
        vm: &VmIdentity,
        mode: power_off_virtual_machine_request::Mode,
        guest_timeout: Duration,
    ) -> Reply<Operation> {
        let request = PowerOffVirtualMachineRequest {
            parent: self.parent.clone(),
            identity: Some(vm.clone()),
            mode: mode.into(),
            guest_timeout: guest_timeout.try_into().ok(),
            ..Default::default()
        };
        self.vms().power_off_virtual_machine(request).await
    }

    pub async fn set(&self, vm: &VmIdentity, key: &str, value: &str) -> Reply<Operation> {
        let request = ReconfigureVirtualMachineRequest {
            parent: self.parent.clone(),
            identity: Some(vm.clone()),
            extra_config: [(key.to_owned(), value.to_owned())].into(),
            ..Default::default()
        };
        self.vms().reconfigure_virtual_machine(request).await
    }

    pub async fn destroy(&self, vm: &VmIdentity) -> Reply<Operation> {
        self.vms().destroy_virtual_machine(self.destroy_request(vm)).await
    }

    pub fn destroy_request(&self, vm: &VmIdentity) -> DestroyVirtualMachineRequest {
        let (parent, identity) = (self.parent.clone(), Some(vm.clone()));
        DestroyVirtualMachineRequest {
            parent,
            identity,
            force_power_off: true,
            ..Default::default()
        }
    }

    pub async fn ended(&self, name: &str) -> Result<Operation> {
        let timeout = Duration::from_secs(120).try_into().ok();
        let request = WaitOperationRequest { name: name.to_owned(), timeout };
        let operation = self.operations().wait_operation(request).await?.into_inner();
        ensure!(operation.end_time.is_some(), "still going: {operation:?}");
        Ok(operation)
    }

    pub async fn succeeds(&self, started: Reply<Operation>) -> Result<Operation> {
        let operation = self.ended(&started?.get_ref().name).await?;
        ensure!(operation.state() == operation::State::Succeeded, "{operation:?}");
        Ok(operation)
    }

    pub async fn fails(&self, started: Reply<Operation>, reason: ErrorReason) -> Result<Operation> {
        let operation = self.ended(&started?.get_ref().name).await?;
        ensure!(operation.problem.as_ref().map(Problem::reason) == Some(reason), "{operation:?}");
        Ok(operation)
    }

    pub async fn make(&self, request: &CloneVirtualMachineRequest) -> Result<VmIdentity> {
        self.succeeds(self.start_clone(request).await).await?.vm.context("no identity")
    }

    pub async fn create(&self, name: &str) -> Result<VmIdentity> {
        self.make(&clone_of(name)).await
    }

    /// A VM that runs, with Tools and an address.
    pub async fn boot(&self, name: &str) -> Result<VmIdentity> {
        let vm = self.create(name).await?;
        self.succeeds(self.power_on(&vm).await).await?;
        self.await_vm(&vm, |vm| vm.tools_running && !vm.nics[0].ip_addresses.is_empty()).await?;
        Ok(vm)
    }
}

/// A full clone of the lab's template, with a new instance UUID.
pub fn clone_of(name: &str) -> CloneVirtualMachineRequest {
    CloneVirtualMachineRequest {
        instance_uuid: Uuid::new_v4().to_string(),
        display_name: name.to_owned(),
        owner: "scenarios".to_owned(),
        template: vcenter::TEMPLATE.to_owned(),
        placement: Some(Placement { folder: vcenter::FOLDER.to_owned(), ..Default::default() }),
        mode: clone_virtual_machine_request::Mode::Full.into(),
        nics: vec![NicSpec { network: vcenter::NETWORK.to_owned(), ..Default::default() }],
        ..Default::default()
    }
}

/// It gives a name, which tells the VM from the lab's orphan.
pub fn about(identity: &VmIdentity) -> LookupVirtualMachineRequest {
    LookupVirtualMachineRequest {
        identity: Some(identity.clone()),
        display_name: "web-1".into(),
        ..Default::default()
    }
}

pub fn to_be(request: &CloneVirtualMachineRequest) -> VmIdentity {
    VmIdentity { instance_uuid: request.instance_uuid.clone(), ..Default::default() }
}

/// The problem of a call that must fail for this reason.
#[track_caller]
pub fn refused<T: std::fmt::Debug>(reply: Reply<T>, reason: ErrorReason) -> Problem {
    let problem = Problem::from(reply.expect_err("the call should be refused"));
    assert_eq!(problem.reason(), reason, "{problem:?}");
    problem
}

pub async fn count(env: &GatewayEnv, method: &str) -> Result<u64> {
    Ok(env.vcenter.calls().await?.get(method).copied().unwrap_or(0))
}

/// The logout follows the reply.
pub async fn no_rest_login(env: &GatewayEnv) -> Result<()> {
    eventually("only the SOAP session to be left", async || {
        let sessions = env.vcenter.sessions().await?;
        ensure!(sessions == [vcenter::GATEWAY_USER.name], "{sessions:?}");
        Ok(())
    })
    .await
}

/// Leaves the inventory as it is, with no sign of trouble, for the rest of the session.
pub async fn stall_the_watch(env: &GatewayEnv) -> Result<()> {
    let hang = Fault::new(FaultKind::Hang).on("WaitForUpdatesEx").times(1);
    let hang = env.vcenter.inject(hang).await?;
    // Any change ends the wait that is in flight.
    govc(env, &format!("folder.create /DC0/vm/{}", Uuid::new_v4())).await?;
    env.vcenter.struck(hang).await
}

/// Runs govc with arguments that hold no spaces.
pub async fn govc(env: &GatewayEnv, command: &str) -> Result<String> {
    env.vcenter.govc(&command.split(' ').collect::<Vec<_>>()).await
}
