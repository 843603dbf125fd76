//! The floor: a bare client that replays one machine's changes and writes, and nothing else.

mod script;
mod vcenter;

use std::collections::HashMap;

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use mooring_lab::kubernetes::{Object, kind};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use uuid::Uuid;

use self::{
    script::{CLONE, Step, Verb},
    vcenter::VCenter,
};
use crate::{api::Api, bench_env::BenchEnv, renaming::Renaming};

pub use self::script::Script;

/// The gateway's default limit.
const CLONES_AT_ONCE: usize = 20;
/// The reconciler's default limit, for its machine and VM controllers together.
const WRITES_AT_ONCE: usize = 64;

pub struct Floor<'a> {
    script: &'a Script,
    api: Api,
    vcenter: VCenter,
    clones: Semaphore,
    writes: Semaphore,
    /// By name, from provisioning to deletion.
    machines: Mutex<HashMap<String, Renaming>>,
}

impl<'a> Floor<'a> {
    /// The provider must be stopped.
    pub async fn start(env: &BenchEnv, script: &'a Script) -> Result<Self> {
        Ok(Self {
            script,
            api: Api::new(&env.reconciler_kubeconfig)?,
            vcenter: VCenter::connect(&env.vcenter).await?,
            clones: Semaphore::new(CLONES_AT_ONCE),
            writes: Semaphore::new(WRITES_AT_ONCE),
            machines: Mutex::default(),
        })
    }

    pub async fn stop(self) -> Result<()> {
        self.vcenter.disconnect().await
    }

    /// Takes over from the Machine and the VSphereMachine that were just made.
    pub async fn provision(&self, name: &str, made: &[Object]) -> Result<()> {
        let mut renaming = Renaming::default();
        renaming.add(&self.script.vm.name, name);
        renaming.add(&self.script.vm.instance_uuid, &Uuid::new_v4().to_string());
        made.iter().for_each(|object| self.note_uid(object, &mut renaming));
        self.play(&self.script.provisioning, name, &mut renaming).await?;
        self.machines.lock().insert(name.to_owned(), renaming);
        Ok(())
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        let mut renaming = self.machines.lock().remove(name).context("it was not provisioned")?;
        self.play(&self.script.deletion, name, &mut renaming).await
    }

    async fn play(&self, steps: &[Step], name: &str, renaming: &mut Renaming) -> Result<()> {
        let (api, recorded) = (&self.api, &self.script.vm);
        for step in steps {
            match step {
                Step::Write { kind, verb, body } => {
                    let (_turn, body) = (self.writes.acquire().await?, renaming.json(body)?);
                    match verb {
                        Verb::Create => self.note_uid(&api.create(*kind, &body).await?, renaming),
                        Verb::Patch => api.patch(*kind, name, &body).await?,
                        Verb::Status => api.patch(*kind, &format!("{name}/status"), &body).await?,
                        Verb::Delete => api.delete(*kind, name).await?,
                    }
                }
                Step::Change { method, body } if method == CLONE => {
                    let _turn = self.clones.acquire().await?;
                    let made = self.vcenter.change(self.request(body, renaming)?).await?;
                    let reference = made.context("the clone made no VM")?;
                    let vm = self.vcenter.vm(&reference, |vm| !vm.mac.is_empty()).await?;
                    renaming.add(&recorded.reference, &reference);
                    renaming.add(&recorded.bios_uuid, &vm.bios_uuid);
                    renaming.add(&recorded.macs[0], &vm.mac);
                }
                Step::Change { body, .. } => {
                    self.vcenter.change(self.request(body, renaming)?).await?;
                }
                Step::AwaitAddress => {
                    let reference = renaming.text(&recorded.reference);
                    let vm = self.vcenter.vm(&reference, |vm| !vm.address.is_empty()).await?;
                    renaming.add(&recorded.address, &vm.address);
                }
            }
        }
        Ok(())
    }

    fn note_uid(&self, object: &Object, renaming: &mut Renaming) {
        if let Some(recorded) = self.script.uids.get(object.text("/kind")) {
            renaming.add(recorded, object.text("/metadata/uid"));
        }
    }

    /// The guest's metadata names its MAC, and is encoded.
    fn request(&self, recorded: &str, renaming: &Renaming) -> Result<String> {
        let metadata =
            self.script.vm.extra_config.get("guestinfo.metadata").context("no metadata")?;
        let own = STANDARD.encode(renaming.text(&String::from_utf8(STANDARD.decode(metadata)?)?));
        Ok(renaming.text(recorded).replace(metadata, &own))
    }
}

/// The floor of a restart: receives each machine's objects and each VM once, side by side.
pub async fn list_once(env: &BenchEnv) -> Result<()> {
    let kinds = [kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM];
    let objects = futures::future::try_join_all(kinds.map(|kind| env.api.download(kind)));
    tokio::try_join!(objects, vcenter::list_vms(&env.vcenter)).map(drop)
}
