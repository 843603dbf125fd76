//! `mooring vm watch`.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    process::ExitCode,
};

use anyhow::Result;
use mooring_proto::v1::{
    Problem, WatchVirtualMachinesRequest, watch_virtual_machines_response::Event,
};
use serde_json::json;

use super::VmView;
use crate::{
    gateway::{Gateway, answer, keep_watching},
    output::{Format, print_json_line, print_row, printable},
};

const WIDTHS: [usize; 6] = [20, 7, 32, 10, 9, 0];

#[derive(clap::Args)]
pub struct Watch {
    /// Do not print the VMs that are there at the start.
    #[arg(long)]
    changes_only: bool,
}

impl Watch {
    pub async fn run(self, gateway: &Gateway, format: Format) -> Result<ExitCode> {
        if format == Format::Table {
            print_row(WIDTHS, ["TIME", "EVENT", "NAME", "REFERENCE", "STATE", "ADDRESS"])?;
        }
        let mut mirror = Mirror { is_quiet: self.changes_only, ..Mirror::default() };
        let mut resume_token = String::new();
        let follow = async || {
            let request = WatchVirtualMachinesRequest {
                parent: gateway.parent.clone(),
                resume_token: resume_token.clone(),
                skip_snapshot_vms: false,
            };
            let mut stream =
                answer(gateway.virtual_machines().watch_virtual_machines(request).await)?;
            while let Some(message) = stream.message().await.map_err(Problem::from)? {
                resume_token = message.resume_token;
                if let Some(event) = message.event {
                    mirror.take(event, |what, vm| print(format, what, vm))?;
                }
            }
            Ok(())
        };
        Err(keep_watching(follow).await)
    }
}

fn print(format: Format, event: &str, vm: &VmView) -> io::Result<()> {
    let time = format!("{:.0}", jiff::Timestamp::now());
    let address = vm.first_routable_address().map_or("", |address| address);
    match format {
        Format::Json => print_json_line(&json!({"time": time, "event": event, "vm": vm})),
        Format::Table => {
            print_row(WIDTHS, [&time, event, &vm.name, &vm.reference, vm.state(), address])
        }
    }
}

/// Turns each new snapshot into the differences from what was printed before.
#[derive(Default)]
struct Mirror {
    vms: BTreeMap<String, VmView>,
    /// Those that the snapshot under way has yet to list.
    unconfirmed: BTreeSet<String>,
    is_quiet: bool,
}

impl Mirror {
    fn take(
        &mut self,
        event: Event,
        mut tell: impl FnMut(&str, &VmView) -> io::Result<()>,
    ) -> io::Result<()> {
        match event {
            Event::SnapshotStart(_) => self.unconfirmed = self.vms.keys().cloned().collect(),
            Event::SnapshotEnd(_) => {
                let gone = std::mem::take(&mut self.unconfirmed);
                gone.iter()
                    .filter_map(|id| self.vms.remove(id))
                    .try_for_each(|vm| tell("removed", &vm))?;
                self.is_quiet = false;
            }
            Event::Changed(vm) => {
                let vm = VmView::from(vm);
                self.unconfirmed.remove(&vm.reference);
                match self.vms.get(&vm.reference) {
                    _ if self.is_quiet => {}
                    None => tell("added", &vm)?,
                    Some(before) if *before != vm => tell("changed", &vm)?,
                    Some(_) => {}
                }
                self.vms.insert(vm.reference.clone(), vm);
            }
            Event::Removed(vm) => {
                self.vms.remove(&vm.reference).map_or(Ok(()), |vm| tell("removed", &vm))?
            }
            Event::Connection(connection) => {
                if let Some(problem) = connection.problem {
                    eprintln!("{}; waiting", printable(&problem.message));
                }
            }
            Event::Operation(_) | Event::SurroundingsChanged(_) => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use mooring_proto::v1::{VirtualMachine, watch_virtual_machines_response::Signal};

    use super::*;

    #[test]
    fn a_second_snapshot_prints_only_what_differs() {
        let snapshot = |vms: &[(&str, i32)]| {
            let changed = vms.iter().map(|&(id, cpus)| {
                Event::Changed(VirtualMachine { reference: id.into(), cpus, ..Default::default() })
            });
            let start = [Event::SnapshotStart(Signal {})].into_iter();
            start.chain(changed).chain([Event::SnapshotEnd(Signal {})]).collect::<Vec<_>>()
        };
        let (mut mirror, mut told) = (Mirror { is_quiet: true, ..Mirror::default() }, Vec::new());
        let (before, after) = ([("a", 1), ("b", 1), ("c", 1)], [("a", 1), ("b", 2), ("d", 1)]);
        for event in [snapshot(&before), snapshot(&after)].concat() {
            let tell = |what: &str, vm: &VmView| {
                told.push(format!("{what} {}", vm.reference));
                Ok(())
            };
            mirror.take(event, tell).unwrap();
        }
        assert_eq!(told, ["changed b", "added d", "removed c"]);
    }
}
