use std::process::ExitCode;

use cluster_api_reconciler::app::{Flags, serve};

fn main() -> ExitCode {
    let flags: Flags = mooring_telemetry::parse_flags();
    mooring_telemetry::run("cluster-api-reconciler", &flags.telemetry, async |shutdown| {
        serve(&flags, shutdown).await
    })
}
