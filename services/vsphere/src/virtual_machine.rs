//! Finding and changing VMs. A method that returns an [`ObjectRef`] returns a task.

use crate::{CloneSpec, ConfigSpec, Error, ObjectRef, Session, escape_name, session::method};

/// Which of a VM's two UUIDs is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UuidKind {
    Bios,
    Instance,
}

impl Session {
    /// Searches every datacenter. VMs that the account may not read are left out,
    /// and so may be inaccessible ones.
    pub async fn find_vms(&self, kind: UuidKind, uuid: &str) -> Result<Vec<ObjectRef>, Error> {
        let request = method("FindAllByUuid", &self.content().search_index)
            .field("uuid", uuid)
            .field("vmSearch", true)
            .field("instanceUuid", kind == UuidKind::Instance);
        let reply = self.call(request).await?;
        let found = reply.children_named("returnval");
        found.map(|vm| vm.as_reference().ok_or_else(|| Error::lacking("reference"))).collect()
    }

    pub async fn clone_vm(&self, source: &ObjectRef, spec: &CloneSpec) -> Result<ObjectRef, Error> {
        let request = method("CloneVM_Task", source)
            .reference("folder", &spec.folder)
            .field("name", escape_name(&spec.name))
            .with(spec.to_element());
        self.call_for_object(request).await
    }

    pub async fn reconfigure(&self, vm: &ObjectRef, spec: &ConfigSpec) -> Result<ObjectRef, Error> {
        self.call_for_object(method("ReconfigVM_Task", vm).with(spec.to_element("spec"))).await
    }

    /// `version` is such as `vmx-19`. The VM must be off.
    pub async fn upgrade(&self, vm: &ObjectRef, version: &str) -> Result<ObjectRef, Error> {
        self.call_for_object(method("UpgradeVM_Task", vm).field("version", version)).await
    }

    pub async fn power_on(&self, vm: &ObjectRef) -> Result<ObjectRef, Error> {
        self.call_for_object(method("PowerOnVM_Task", vm)).await
    }

    pub async fn power_off(&self, vm: &ObjectRef) -> Result<ObjectRef, Error> {
        self.call_for_object(method("PowerOffVM_Task", vm)).await
    }

    pub async fn reset(&self, vm: &ObjectRef) -> Result<ObjectRef, Error> {
        self.call_for_object(method("ResetVM_Task", vm)).await
    }

    /// Deletes the VM with the file of every disk that is attached to it.
    pub async fn destroy(&self, vm: &ObjectRef) -> Result<ObjectRef, Error> {
        self.call_for_object(method("Destroy_Task", vm)).await
    }

    pub async fn mark_as_template(&self, vm: &ObjectRef) -> Result<(), Error> {
        self.call(method("MarkAsTemplate", vm)).await.map(drop)
    }

    /// Answers the [`crate::VmQuestion`] with this id.
    pub async fn answer(&self, vm: &ObjectRef, question: &str, choice: &str) -> Result<(), Error> {
        let request =
            method("AnswerVM", vm).field("questionId", question).field("answerChoice", choice);
        self.call(request).await.map(drop)
    }

    /// Returns as soon as the guest has been asked.
    pub async fn shut_down_guest(&self, vm: &ObjectRef) -> Result<(), Error> {
        self.call(method("ShutdownGuest", vm)).await.map(drop)
    }

    /// Returns as soon as the guest has been asked.
    pub async fn reboot_guest(&self, vm: &ObjectRef) -> Result<(), Error> {
        self.call(method("RebootGuest", vm)).await.map(drop)
    }
}
