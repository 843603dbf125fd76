//! The gauges of `/metrics`, read from the live state at each scrape.

use std::{fmt, sync::Arc};

use mooring_proto::enum_label;
use mooring_telemetry::label_value;
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder, metrics::MetricType};

use crate::{
    connection::{Connections, State},
    operation::Operations,
};

pub struct Gauges {
    pub connections: Arc<Connections>,
    pub operations: Arc<Operations>,
}

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut gauge = |name, help, label, values: Vec<(String, usize)>| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            values.into_iter().try_for_each(|(key, value)| {
                family.encode_family(&[(label, key)])?.encode_gauge(&(value as i64))
            })
        };
        let connections = self.connections.all();
        let each = |read: fn(&State) -> usize| {
            connections.iter().map(|c| (c.name.clone(), read(&c.state()))).collect()
        };
        let sessions = each(|state| state.logged_in.into());
        gauge("gateway_vcenter_sessions", "1 while logged in.", "connection", sessions)?;
        let current = each(|state| state.live_session().is_some().into());
        gauge(
            "gateway_inventory_current",
            "1 while the inventory is current.",
            "connection",
            current,
        )?;
        let vms = each(|state| state.inventory.vm_count());
        gauge("gateway_inventory_vms", "VMs and templates in the inventory.", "connection", vms)?;

        let in_flight = self
            .operations
            .in_flight()
            .map(|(state, n)| (enum_label(state.as_str_name(), "STATE_"), n));
        gauge(
            "gateway_operations_in_flight",
            "Operations that have not ended.",
            "state",
            in_flight.into(),
        )?;

        let help = "Since vCenter last confirmed the inventory of a connection in use.";
        let mut ages = encoder.encode_descriptor(
            "gateway_inventory_age_seconds",
            help,
            None,
            MetricType::Gauge,
        )?;
        connections.iter().try_for_each(|connection| {
            let state = connection.state();
            let Some(age) = state.inventory_age() else { return Ok(()) };
            let labels = [
                ("connection", connection.name.clone()),
                ("vcenter", label_value(&connection.describe(&state).address)),
            ];
            ages.encode_family(&labels)?.encode_gauge(&(age.as_secs() as i64))
        })
    }
}
