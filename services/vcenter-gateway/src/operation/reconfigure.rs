//! Changing a VM's extraConfig, labels, CPUs or memory.

use std::collections::BTreeMap;

use mooring_proto::v1::{Problem, ReconfigureVirtualMachineRequest};
use mooring_vsphere::{ConfigSpec, Element};

use super::{Halt, Job, extra_config};
use crate::{
    connection::LiveSession,
    inventory::{TaskKind, Vm, properties::EXTRA_CONFIG},
    labels,
    problem::invalid,
};

#[derive(Clone, PartialEq)]
pub struct Reconfigure {
    extra_config: BTreeMap<String, String>,
    cpus: Option<i32>,
    memory_mib: Option<i64>,
}

/// A size in a request, where zero means unset.
pub(super) fn optional_size<T: Default + PartialOrd>(
    field: &str,
    size: T,
) -> Result<Option<T>, Problem> {
    if size < T::default() {
        return Err(invalid(field, "must not be negative"));
    }
    Ok(Some(size).filter(|size| *size != T::default()))
}

impl Reconfigure {
    pub fn parse(request: &ReconfigureVirtualMachineRequest) -> Result<Self, Problem> {
        extra_config::check(&request.extra_config)?;
        let mut extra_config = request.extra_config.clone();
        if !request.labels.is_empty() {
            extra_config.insert(labels::KEY.to_owned(), labels::encode(&request.labels)?);
        }
        Ok(Self {
            extra_config,
            cpus: optional_size("cpus", request.cpus)?,
            memory_mib: optional_size("memory_mib", request.memory_mib)?,
        })
    }

    pub(super) fn weight(&self) -> usize {
        extra_config::weight(&self.extra_config)
    }

    pub(super) async fn attempt(&self, job: &Job) -> Result<(), Halt> {
        let (live, vm) = job.idle_vm().await?;
        let metadata =
            self.extra_config.get(Vm::METADATA_KEY).map(|value| Vm::metadata_digest(value));
        let shows = |vm: &Vm| {
            self.cpus.is_none_or(|cpus| cpus == vm.cpus)
                && self.memory_mib.is_none_or(|memory| memory == vm.memory_mib)
                && metadata.as_ref().is_none_or(|digest| *digest == vm.metadata_sha256)
                && self.extra_config.get(labels::KEY).is_none_or(|wanted| *wanted == *vm.labels)
        };
        let spec = ConfigSpec {
            extra_config: self.extra_config.clone(),
            cpus: self.cpus,
            memory_mib: self.memory_mib,
            ..ConfigSpec::default()
        };
        let target = job.vm();
        let start = live.session.reconfigure(&target, &spec);
        let _concealed = extra_config::conceal(&live.session, &self.extra_config);
        if !shows(&vm) {
            job.change(&live, start, shows).await
        } else if self.other_entries_are_set(job, &live).await? {
            Ok(())
        } else {
            // Only keys that the inventory does not keep are changing.
            match job.run_vm_task(&live, TaskKind::Other, start).await {
                Err(Halt::OutcomeUnknown(why)) => self.find_out_by_reading(job, why).await,
                result => result,
            }
        }
    }

    async fn find_out_by_reading(&self, job: &Job, why: String) -> Result<(), Halt> {
        let unknown = job.find_out(why, |_| false).await;
        match job.live_session().await {
            Ok(live) if matches!(self.other_entries_are_set(job, &live).await, Ok(true)) => Ok(()),
            _ => unknown,
        }
    }

    async fn other_entries_are_set(&self, job: &Job, live: &LiveSession) -> Result<bool, Halt> {
        if self.extra_config.keys().all(|key| key == Vm::METADATA_KEY || key == labels::KEY) {
            return Ok(true);
        }
        let read = job.read(live, &job.vm(), &[EXTRA_CONFIG]).await?;
        let options = read.value(EXTRA_CONFIG).map_or(&[][..], Element::children);
        Ok(self.extra_config.iter().all(|(key, wanted)| {
            let option = options.iter().find(|option| option.text_at("key") == Some(key));
            option.and_then(|option| option.text_at("value")).unwrap_or_default() == wanted
        }))
    }
}
