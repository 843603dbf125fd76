//! What a VSphereMachineTemplate's Nodes will offer, so that the autoscaler can grow a
//! group that has none.

use std::collections::BTreeMap;

use mooring_api::v1beta2::{
    Architecture, CloneMode, CloneSpec, NodeInfo, PciDevice, Quantity, VSphereMachineTemplateStatus,
};

use crate::rules::clone_spec;

const NVIDIA: i32 = 0x10de;

pub fn status(spec: &CloneSpec) -> VSphereMachineTemplateStatus {
    let is_nvidia =
        |device: &&PciDevice| device.vgpu_profile.is_some() || device.vendor_id == Some(NVIDIA);
    let gpus = spec.pci_devices.iter().filter(is_nvidia).count();
    // A linked clone keeps its source's disk, and only `fullClone` rules one out.
    let disk =
        spec.disk_gib.filter(|&gib| gib > 0 && spec.clone_mode == Some(CloneMode::FullClone));
    let amounts = [
        ("cpu", Some(clone_spec::cpus(spec).to_string())),
        ("memory", Some(format!("{}Mi", clone_spec::memory_mib(spec)))),
        ("ephemeral-storage", disk.map(|gib| format!("{gib}Gi"))),
        ("nvidia.com/gpu", (gpus > 0).then(|| gpus.to_string())),
    ];
    let capacity: BTreeMap<_, _> = (amounts.into_iter())
        .filter_map(|(name, amount)| Some((name.to_owned(), Quantity::Text(amount?))))
        .collect();
    let windows = spec.os.as_deref().is_some_and(|os| os.trim().eq_ignore_ascii_case("windows"));
    let node_info = NodeInfo {
        architecture: Some(Architecture::Amd64),
        operating_system: Some(if windows { "windows" } else { "linux" }.into()),
    };
    VSphereMachineTemplateStatus { capacity, node_info: Some(node_info), conditions: vec![] }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn capacity(mut spec: Value) -> Value {
        spec["template"] = "t".into();
        spec["network"] = json!({"devices": []});
        json!(status(&serde_json::from_value(spec).unwrap()).capacity)
    }

    #[test]
    fn it_promises_what_the_clone_will_have() {
        assert_eq!(capacity(json!({"diskGiB": 40})), json!({"cpu": "2", "memory": "2048Mi"}));
        let large = json!({
            "cloneMode": "fullClone", "diskGiB": 40, "numCPUs": 8, "memoryMiB": 9000,
            "pciDevices": [{"vGPUProfile": "p"}, {"vendorId": 4318, "deviceId": 1}, {"vendorId": 1, "deviceId": 1}],
        });
        let expected = json!({"cpu": "8", "memory": "9000Mi", "ephemeral-storage": "40Gi", "nvidia.com/gpu": "2"});
        assert_eq!(capacity(large), expected);
    }
}
