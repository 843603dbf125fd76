//! Whether a node image has the Kubernetes version that its machines ask for.

use anyhow::Result;
use mooring_proto::v1::{DiagnoseVirtualMachineRequest, VirtualMachine};

use super::report::{Report, Verdict};
use crate::{
    gateway::{Gateway, answer},
    version::Gap,
    vm::Target,
};

/// The vApp property in which image-builder records it.
const PROPERTY: &str = "KUBERNETES_SEMVER";

pub async fn check(
    gateway: &Gateway,
    image: &VirtualMachine,
    wanted: &str,
    report: &mut Report,
) -> Result<()> {
    let (parent, identity) = Target::new(image.clone(), String::new()).address();
    let request = DiagnoseVirtualMachineRequest {
        parent,
        identity,
        image_properties: vec![PROPERTY.to_owned()],
        ..Default::default()
    };
    let (verdict, detail) =
        match answer(gateway.virtual_machines().diagnose_virtual_machine(request).await) {
            Ok(found) => judge(
                &image.display_name,
                found.image_properties.get(PROPERTY).map(String::as_str),
                wanted,
            ),
            Err(error) => {
                (Verdict::Warning, format!("its Kubernetes version cannot be read: {error:#}"))
            }
        };
    report.add(verdict, "image", detail)
}

/// A name is only a hint, so it fails nothing.
fn judge(name: &str, recorded: Option<&str>, wanted: &str) -> (Verdict, String) {
    let by_record =
        recorded.and_then(|has| Some((has, Gap::between(has, wanted)?, "has", Verdict::Failed)));
    let by_name = || {
        let has = name.rsplit_once("kube-")?.1;
        Some((has, Gap::between(has, wanted)?, "is named for", Verdict::Warning))
    };
    let Some((has, gap, says, worst)) = by_record.or_else(by_name) else {
        return (Verdict::Skipped, format!("{name} does not record its Kubernetes version"));
    };
    let differs = format!("{name} {says} Kubernetes {has}, and the machines ask for {wanted}");
    match gap {
        Gap::None => (Verdict::Ok, format!("{name} {says} Kubernetes {has}")),
        Gap::Patch => (Verdict::Warning, differs),
        Gap::Minor => (worst, differs),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_recorded_version_of_another_minor_release_fails() {
        let verdict = |name, recorded| judge(name, recorded, "v1.35.1").0;
        assert_eq!(verdict("ubuntu-kube-v1.35.1", Some("v1.34.3")), Verdict::Failed);
        assert_eq!(verdict("ubuntu-kube-v1.34.3", Some("1.35.1+vmware.1")), Verdict::Ok);
        assert_eq!(verdict("ubuntu", Some("v1.35.0")), Verdict::Warning);
        assert_eq!(verdict("ubuntu-kube-v1.34.3", None), Verdict::Warning);
        assert_eq!(verdict("ubuntu-kube-v1.35.1", Some("")), Verdict::Ok);
        assert_eq!(verdict("ubuntu-kube-latest", None), Verdict::Skipped);
    }
}
