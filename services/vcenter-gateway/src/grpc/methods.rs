//! What each method asks of its caller. One that is not listed here is refused.

use mooring_proto::v1::caller::Role::{self, Operate, Read, Register, Unspecified};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    Query,
    /// It starts an operation, or nothing if its caller leaves first. It is audited.
    Operation,
    /// It is audited, and so runs to its end even if its caller leaves.
    Change,
    /// It stays open, and counts against the limit on watches.
    Watch,
}

#[derive(Debug, Clone, Copy)]
pub struct Method {
    pub name: &'static str,
    pub role: Role,
    pub kind: MethodKind,
}

const PACKAGE: &str = "/vcenter.gateway.v1.";

const METHODS: &[(&str, Role, MethodKind)] = {
    use MethodKind::*;
    &[
        ("LookupVirtualMachine", Read, Query),
        ("GetVirtualMachine", Read, Query),
        ("ResolveTemplate", Read, Query),
        ("ListVirtualMachines", Read, Query),
        ("WatchVirtualMachines", Read, Watch),
        ("DiagnoseVirtualMachine", Read, Query),
        ("CloneVirtualMachine", Operate, Operation),
        ("ReconfigureVirtualMachine", Operate, Operation),
        ("PowerOnVirtualMachine", Operate, Operation),
        ("PowerOffVirtualMachine", Operate, Operation),
        ("ResetVirtualMachine", Operate, Operation),
        ("DestroyVirtualMachine", Operate, Operation),
        ("CaptureScreen", Operate, Query),
        ("ListResources", Read, Query),
        ("WatchResources", Read, Watch),
        ("ListEvents", Read, Query),
        ("ListOperations", Read, Query),
        ("GetOperation", Read, Query),
        ("WaitOperation", Read, Watch),
        ("CancelOperation", Operate, Change),
        ("ListTasks", Read, Query),
        ("WatchTasks", Read, Watch),
        ("GetCaller", Unspecified, Query),
        ("RegisterConnection", Register, Change),
        ("GetConnection", Read, Query),
        ("ListConnections", Read, Query),
        ("DeleteConnection", Register, Change),
        ("CheckPlacement", Read, Query),
        ("CheckPrivileges", Read, Query),
        ("AddVmGroupMember", Operate, Change),
        ("CreateClusterModule", Operate, Change),
        ("ListClusterModules", Read, Query),
        ("ListClusterModuleMembers", Read, Query),
        ("ListLibraryImports", Read, Query),
        ("DeleteLibraryImport", Operate, Change),
        ("DeleteClusterModule", Operate, Change),
        ("AddClusterModuleMember", Operate, Change),
    ]
};

/// Health and reflection, which tell nothing about any vCenter.
const STANDARD: &[(&str, Role, MethodKind)] = &[
    ("Check", Unspecified, MethodKind::Query),
    ("Watch", Unspecified, MethodKind::Watch),
    ("ServerReflectionInfo", Unspecified, MethodKind::Watch),
];

impl Method {
    /// `path` is `/package.Service/Method`.
    pub fn at(path: &str) -> Option<Self> {
        let (service, name) = path.rsplit_once('/')?;
        let table = match service {
            _ if service.starts_with(PACKAGE) => METHODS,
            _ if service.starts_with("/grpc.") => STANDARD,
            _ => return None,
        };
        let &(name, role, kind) = table.iter().find(|(own, ..)| *own == name)?;
        Some(Self { name, role, kind })
    }
}

#[cfg(test)]
mod tests {
    use mooring_proto::{FILE_DESCRIPTOR_SET, v1::ErrorReason};
    use prost::Message;
    use prost_types::FileDescriptorSet;

    use super::*;

    const REFERENCE: &str = include_str!("../../../../docs/api.md");

    #[test]
    fn every_method_has_a_role_and_the_reference_gives_it() {
        let files = FileDescriptorSet::decode(FILE_DESCRIPTOR_SET).unwrap().file;
        let mut count = 0;
        for service in files.iter().flat_map(|file| &file.service) {
            for declared in &service.method {
                let path = format!("{PACKAGE}{}/{}", service.name(), declared.name());
                let method = Method::at(&path).expect(&path);
                assert!(!declared.server_streaming() || method.kind == MethodKind::Watch, "{path}");
                let role = mooring_proto::enum_label(method.role.as_str_name(), "ROLE_");
                let row =
                    format!("| `{}` | {} |", method.name, role.replace("unspecified", "none"));
                assert!(REFERENCE.contains(&row), "docs/api.md lacks {row}");
                count += 1;
            }
        }
        assert_eq!(count, METHODS.len());
    }

    #[test]
    fn the_reference_gives_every_error_reason_with_its_code() {
        for reason in (1..256).filter_map(|number| ErrorReason::try_from(number).ok()) {
            let start = format!("| `{}` |", reason.wire_name());
            let row = REFERENCE.lines().find(|line| line.starts_with(&start)).expect(&start);
            let code = row.split('|').nth(2).unwrap().replace([' ', '`', '_'], "");
            assert!(code.eq_ignore_ascii_case(&format!("{:?}", reason.code())), "{row}");
        }
    }
}
