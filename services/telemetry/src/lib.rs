//! Logs, traces, metrics and the process life cycle, shared by both services.
//!
//! A service's `main` parses its flags with [`parse_flags`], hands its work to
//! [`run`], and there starts [`Diagnostics`].

mod diagnostics;
mod durable_trace;
mod exporter;
mod flags;
mod grpc;
mod metrics;
mod process;
mod subscriber;
mod trace;

pub use diagnostics::Diagnostics;
pub use durable_trace::{DurableTrace, FinishedSpan, is_recording, unrecorded};
pub use flags::{LogFormat, TelemetryFlags, listen_address};
pub use grpc::{GrpcClientTraceLayer, GrpcServerTraceLayer, Traced};
pub use metrics::{label_value, register_build};
pub use process::{parse_flags, run};
pub use subscriber::{AUDIT_TARGET, LOG_ONLY_TARGET};
pub use trace::{current_trace_id, record_failure, record_trace_id};
