use std::process::ExitCode;

use vcenter_gateway::Flags;

fn main() -> ExitCode {
    let flags: Flags = mooring_telemetry::parse_flags();
    mooring_telemetry::run("vcenter-gateway", &flags.telemetry, async |shutdown| {
        vcenter_gateway::run(&flags, shutdown).await
    })
}
