//! `mooring vm screenshot`.

use std::{path::PathBuf, process::ExitCode};

use mooring_proto::v1::CaptureScreenRequest;
use serde_json::json;

use super::target::{Purpose, Selector};
use crate::{
    gateway::{Gateway, answer},
    output::{Format, print_json, print_line, time_stamp, write_private},
};

#[derive(clap::Args)]
pub struct Screenshot {
    #[command(flatten)]
    selector: Selector,
    /// The PNG file to make, which must not exist. Without it: REFERENCE-TIME.png.
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Screenshot {
    pub async fn run(self, gateway: &Gateway, format: Format) -> anyhow::Result<ExitCode> {
        let target = self.selector.resolve(gateway, Purpose::Read).await?;
        let (parent, identity) = target.address();
        let screen = answer(
            gateway
                .virtual_machines()
                .capture_screen(CaptureScreenRequest { parent, identity })
                .await,
        )?;
        let reference = target.vm.reference.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let file = self.file.unwrap_or_else(|| format!("{reference}-{}.png", time_stamp()).into());
        write_private(&file, &screen.png)?;
        match format {
            Format::Json => {
                print_json(&json!({"file": file.to_string_lossy(), "bytes": screen.png.len()}))?
            }
            Format::Table => print_line(&format!(
                "The console of {} is in {}.",
                target.vm.display_name,
                file.display()
            ))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
