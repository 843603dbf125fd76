//! `Debug` for the messages that hold a password or bootstrap data.

use std::fmt::{Debug, Formatter, Result};

use crate::v1::{CloneVirtualMachineRequest, Credential, ReconfigureVirtualMachineRequest};

impl Debug for Credential {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("Credential").field("username", &self.username).finish_non_exhaustive()
    }
}

impl Debug for CloneVirtualMachineRequest {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("CloneVirtualMachineRequest")
            .field("instance_uuid", &self.instance_uuid)
            .field("display_name", &self.display_name)
            .field("template", &self.template)
            .field("placement", &self.placement)
            .field("extra_config", &self.extra_config.keys())
            .finish_non_exhaustive()
    }
}

impl Debug for ReconfigureVirtualMachineRequest {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.debug_struct("ReconfigureVirtualMachineRequest")
            .field("identity", &self.identity)
            .field("extra_config", &self.extra_config.keys())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_left_out() {
        let secret = || "hunter2".to_owned();
        let extra_config = || [("guestinfo.userdata".to_owned(), secret())].into();
        let printed = format!(
            "{:?}",
            (
                Credential { username: "operator".into(), password: secret() },
                CloneVirtualMachineRequest { extra_config: extra_config(), ..Default::default() },
                ReconfigureVirtualMachineRequest {
                    extra_config: extra_config(),
                    ..Default::default()
                },
            )
        );
        assert!(printed.contains("operator") && printed.contains("guestinfo.userdata"));
        assert!(!printed.contains(&secret()), "{printed}");
    }
}
