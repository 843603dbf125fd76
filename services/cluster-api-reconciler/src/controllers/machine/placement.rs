//! What a Machine's zone replaces in its spec.

use mooring_api::{
    stored::zone_settings::ZoneSettings,
    v1beta2::{CloneSpec, NetworkConfiguration, NetworkDevice},
};

use crate::state::Zone;

pub fn apply(spec: &mut CloneSpec, Zone { zone, domain }: &Zone) {
    let topology = &domain.spec.topology;
    let constraint = zone.spec.placement_constraint.clone().unwrap_or_default();
    replace(&mut spec.server, &zone.spec.server);
    spec.datacenter = Some(topology.datacenter.clone());
    replace(&mut spec.folder, &constraint.folder);
    replace(&mut spec.resource_pool, &constraint.resource_pool);
    replace(&mut spec.datastore, &topology.datastore);
    replace(&mut spec.storage_policy_name, &ZoneSettings::of(zone).storage_policy);

    let devices = &mut spec.network.devices;
    let count = topology.networks.len().max(topology.network_configurations.len());
    devices.resize(devices.len().max(count), NetworkDevice::default());
    for (device, network) in devices.iter_mut().zip(&topology.networks) {
        device.network_name = network.clone();
    }
    for (device, settings) in devices.iter_mut().zip(&topology.network_configurations) {
        configure(device, settings);
    }
}

fn configure(device: &mut NetworkDevice, settings: &NetworkConfiguration) {
    device.network_name = settings.network_name.clone();
    replace(&mut device.dhcp4, &settings.dhcp4);
    replace(&mut device.dhcp6, &settings.dhcp6);
    replace(&mut device.dhcp4_overrides, &settings.dhcp4_overrides);
    replace(&mut device.dhcp6_overrides, &settings.dhcp6_overrides);
    replace_list(&mut device.nameservers, &settings.nameservers);
    replace_list(&mut device.search_domains, &settings.search_domains);
    replace_list(&mut device.addresses_from_pools, &settings.addresses_from_pools);
}

fn replace<T: Clone>(own: &mut Option<T>, zones: &Option<T>) {
    *own = zones.clone().or(own.take());
}

fn replace_list<T: Clone>(own: &mut Vec<T>, zones: &[T]) {
    if !zones.is_empty() {
        *own = zones.to_vec();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use mooring_api::v1beta2::{VSphereDeploymentZone, VSphereFailureDomain};
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_zone_replaces_what_it_sets_and_keeps_the_rest() {
        let mut spec: CloneSpec = from_value(json!({
            "template": "t", "folder": "own", "resourcePool": "own", "datastore": "own",
            "network": {"devices": [{"networkName": "own", "dhcp4": true, "mtu": 9000, "nameservers": ["192.0.2.53"]}]},
        }))
        .unwrap();
        let (mut zone, mut domain) =
            (VSphereDeploymentZone::default(), VSphereFailureDomain::default());
        zone.spec.placement_constraint = from_value(json!({"resourcePool": "zone"})).unwrap();
        domain.spec.topology = from_value(json!({
            "datacenter": "zone",
            "networkConfigurations": [{"networkName": "first", "dhcp4": false}, {"networkName": "second", "dhcp6": true}],
        }))
        .unwrap();
        apply(&mut spec, &Zone { zone: Arc::new(zone), domain: Arc::new(domain) });
        let expected = json!({
            "template": "t", "datacenter": "zone", "folder": "own", "resourcePool": "zone", "datastore": "own",
            "network": {"devices": [
                {"networkName": "first", "dhcp4": false, "mtu": 9000, "nameservers": ["192.0.2.53"]},
                {"networkName": "second", "dhcp6": true},
            ]},
        });
        assert_eq!(json!(spec), expected);
    }
}
