//! A guest can change what VMware Tools report as often as it likes, and each change costs writes,
//! Events and calls. So decisions see only a few of them a minute.

use std::time::Duration;

use jiff::Timestamp;
use mooring_limits::Pace;
use mooring_proto::v1::{
    AddressConflict, DiagnoseVirtualMachineResponse, Nic, Problem, VirtualMachine,
};

const BURST: u32 = 3;
const INTERVAL: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, PartialEq)]
pub struct SteadyGuest {
    shown: Report,
    pace: Pace<Timestamp>,
    /// When a change that is being held back may be shown.
    pub held_until: Option<Timestamp>,
    /// Since when what is shown has had no address.
    pub unlisted_since: Option<Timestamp>,
    /// The VM's load and alarms, once they have been read for what is shown.
    pub diagnosis: Option<Box<Result<DiagnoseVirtualMachineResponse, Problem>>>,
}

/// All that the guest, or a neighbour's, has a say in.
#[derive(Debug, Clone, PartialEq)]
struct Report {
    nics: Vec<Nic>,
    primary_ip_address: String,
    tools_running: bool,
    conflicts: Vec<AddressConflict>,
}

impl Report {
    fn of(vm: &VirtualMachine, conflicts: &[AddressConflict]) -> Self {
        Self {
            nics: vm.nics.clone(),
            primary_ip_address: vm.primary_ip_address.clone(),
            tools_running: vm.tools_running,
            conflicts: conflicts.to_vec(),
        }
    }
}

impl SteadyGuest {
    pub fn new(vm: &VirtualMachine, conflicts: &[AddressConflict]) -> Self {
        Self {
            shown: Report::of(vm, conflicts),
            pace: Pace::new(BURST, INTERVAL),
            held_until: None,
            unlisted_since: None,
            diagnosis: None,
        }
    }

    /// Takes a change in or, if there have been too many, puts back what was shown before.
    pub fn steady(
        &mut self,
        vm: &mut VirtualMachine,
        conflicts: &mut Vec<AddressConflict>,
        now: Timestamp,
    ) {
        let report = Report::of(vm, conflicts);
        self.held_until = Some(self.pace.next(now)).filter(|&at| now < at && report != self.shown);
        if self.held_until.is_some() {
            Report {
                nics: vm.nics,
                primary_ip_address: vm.primary_ip_address,
                tools_running: vm.tools_running,
                conflicts: *conflicts,
            } = self.shown.clone();
        } else if report != self.shown {
            self.pace.book(now);
            (self.shown, self.diagnosis) = (report, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::now;

    fn at(address: u64) -> VirtualMachine {
        let nic = Nic { ip_addresses: vec![address.to_string()], ..Nic::default() };
        VirtualMachine { nics: vec![nic], ..VirtualMachine::default() }
    }

    #[test]
    fn a_few_of_many_changes_are_shown_and_the_last_is_not_lost() {
        let mut guest = SteadyGuest::new(&at(0), &[]);
        let mut see = |address, time| {
            let mut vm = at(address);
            guest.steady(&mut vm, &mut vec![], time);
            (vm == at(address), guest.held_until)
        };
        let shown =
            (1..=300).filter(|&change| see(change, now() + Duration::from_millis(200 * change)).0);
        assert_eq!(shown.collect::<Vec<_>>(), [1, 2, 3, 101, 201]);
        let (_, held_until) = see(300, now() + Duration::from_secs(60));
        assert_eq!(see(300, held_until.unwrap()), (true, None));
    }
}
