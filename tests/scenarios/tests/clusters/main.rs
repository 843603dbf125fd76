//! Scenarios under the real Cluster API controllers. They share one management cluster.

mod admission;
mod chart;
mod credentials;
mod deletion;
mod hosts;
mod insight;
mod isolation;
mod manual;
mod operations;
mod permits;
mod placement;
mod provisioning;
mod repair;
mod resilience;
mod restore;
mod support;
mod takeover;
mod upgrade;

use std::process::ExitCode;

fn main() -> anyhow::Result<ExitCode> {
    // The longest come first, here and within a subject, so that the run does not end on one alone.
    let subjects = [
        ("resilience", resilience::scenarios()),
        ("upgrade", upgrade::scenarios()?),
        ("takeover", takeover::scenarios()),
        ("restore", restore::scenarios()),
        ("manual", manual::scenarios()),
        ("permits", permits::scenarios()),
        ("hosts", hosts::scenarios()),
        ("repair", repair::scenarios()),
        ("deletion", deletion::scenarios()),
        ("insight", insight::scenarios()),
        ("isolation", isolation::scenarios()),
        ("chart", chart::scenarios()),
        ("provisioning", provisioning::scenarios()),
        ("operations", operations::scenarios()),
        ("placement", placement::scenarios()),
        ("credentials", credentials::scenarios()),
        ("admission", admission::scenarios()),
    ];
    let mut all = vec![];
    for (subject, scenarios) in subjects {
        all.extend(scenarios.into_iter().map(|scenario| scenario.under(subject)));
    }
    mooring_lab::run(all)
}
