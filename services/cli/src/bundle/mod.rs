//! `mooring bundle`.

mod objects;
mod pods;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use serde_json::json;

use crate::{
    connection::ConnectionView,
    doctor::Scope,
    gateway::GatewayFlags,
    history::Sources,
    kubernetes::{CALL_TIMEOUT, Management, within},
    output::{Format, print_json, print_line, time_stamp, write_private},
};

#[derive(clap::Args)]
pub struct Bundle {
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    sources: Sources,
    /// The archive to make, which must not exist. Without it: mooring-bundle-TIME.tar.gz.
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

#[derive(Default)]
struct Contents {
    files: Vec<(String, Vec<u8>)>,
    not_read: Vec<String>,
}

impl Bundle {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let (scope, management) = (&self.scope, self.scope.kube.connect().await?);
        let fleet = scope.read(&management).await?;
        let groups = scope.groups(&management, &fleet)?;
        let mut contents = Contents::default();
        contents.add_json(
            "doctor.json",
            Ok(scope.settings.examine(&management, Some(flags), &fleet, &groups).await),
        );
        for group in groups.iter().filter(|group| !group.name.is_empty()) {
            let timeline = self
                .sources
                .read(&management, flags, &groups, (&group.namespace, &group.name))
                .await;
            contents.add_json(
                &format!("history/{}/{}.json", group.namespace, group.name),
                Ok(timeline),
            );
        }
        objects::add(&mut contents, &management, scope.namespace(&management), &groups).await;
        pods::add(&mut contents, &management, self.sources.records_namespace()).await;
        contents.add_json("connections.json", connections(flags).await);
        contents.add_json("versions.json", versions(&management).await);
        contents.add_json("not-read.json", Ok(contents.not_read.clone()));

        let file =
            self.file.unwrap_or_else(|| format!("mooring-bundle-{}.tar.gz", time_stamp()).into());
        write_private(&file, &contents.pack()?)?;
        if format == Format::Json {
            let names: Vec<_> = contents.files.iter().map(|(name, _)| name).collect();
            print_json(
                &json!({"file": file.to_string_lossy(), "contents": names, "notRead": contents.not_read}),
            )?;
        } else {
            contents
                .not_read
                .iter()
                .try_for_each(|what| print_line(&format!("Not read: {what}")))?;
            print_line(&format!(
                "{} holds {} files. They name your clusters, hosts, addresses and users.",
                file.display(),
                contents.files.len()
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn connections(flags: &GatewayFlags) -> Result<Vec<ConnectionView>> {
    Ok(flags.connect().await?.list_connections().await?.into_iter().map(Into::into).collect())
}

async fn versions(management: &Management) -> Result<impl Serialize> {
    let server = within(CALL_TIMEOUT, management.client.apiserver_version()).await?;
    Ok(json!({"mooring": env!("CARGO_PKG_VERSION"), "kubernetes": server.git_version}))
}

impl Contents {
    fn add(&mut self, name: &str, read: Result<Vec<u8>>) {
        match read {
            Ok(bytes) => self.files.push((name.to_owned(), bytes)),
            Err(error) => self.not_read.push(format!("{name}: {error:#}")),
        }
    }

    fn add_json(&mut self, name: &str, read: Result<impl Serialize>) {
        self.add(name, read.and_then(|value| Ok(serde_json::to_vec_pretty(&value)?)));
    }

    fn pack(&self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(vec![], Compression::default()));
        for (name, bytes) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o600);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, format!("mooring-bundle/{name}"), bytes.as_slice())?;
        }
        Ok(archive.into_inner()?.finish()?)
    }
}
