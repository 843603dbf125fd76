//! `mooring imports`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use mooring_proto::v1::{DeleteLibraryImportRequest, LibraryImport, ListLibraryImportsRequest};
use serde::Serialize;

use crate::{
    gateway::{Gateway, GatewayFlags, answer},
    output::{Consent, Format, print_changes, print_json, print_line, print_table},
};

#[derive(clap::Args)]
pub struct Imports {
    /// Destroy this import, by its reference or its path. No VM depends on it, and a later clone imports its item again.
    #[arg(long, value_name = "IMPORT", conflicts_with = "remove_unused")]
    remove: Option<String>,

    /// Destroy each finished import of which no clone is left.
    #[arg(long)]
    remove_unused: bool,

    #[command(flatten)]
    consent: Consent,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Import {
    reference: String,
    path: String,
    source: String,
    version: String,
    state: State,
    clones: i32,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum State {
    Used,
    Unused,
    Unfinished,
}

impl From<LibraryImport> for Import {
    fn from(import: LibraryImport) -> Self {
        let LibraryImport { template, source, version, finished, clone_count: clones } = import;
        let state = match (finished, clones) {
            (false, _) => State::Unfinished,
            (true, 0) => State::Unused,
            (true, _) => State::Used,
        };
        let template = template.unwrap_or_default();
        Self { reference: template.reference, path: template.name, source, version, state, clones }
    }
}

impl Imports {
    pub async fn run(self, flags: &GatewayFlags, format: Format) -> Result<ExitCode> {
        let gateway = flags.connect().await?;
        let request = ListLibraryImportsRequest { parent: gateway.parent.clone() };
        let listed = answer(gateway.libraries().list_library_imports(request).await)?;
        let mut imports: Vec<Import> = listed.imports.into_iter().map(Import::from).collect();
        if let Some(named) = self.remove.as_deref().map(str::trim) {
            imports.retain(|import| import.reference == named || import.path == named);
            ensure!(!imports.is_empty(), "no import is {named:?}; `mooring imports` lists them");
        } else if self.remove_unused {
            imports.retain(|import| import.state == State::Unused);
        } else {
            return print(imports, format).map(|()| ExitCode::SUCCESS);
        }
        self.destroy(&gateway, &imports, format).await.map(|()| ExitCode::SUCCESS)
    }

    async fn destroy(&self, gateway: &Gateway, imports: &[Import], format: Format) -> Result<()> {
        if imports.is_empty() && format == Format::Table {
            return Ok(print_line("No import is unused.")?);
        } else if !imports.is_empty() {
            let consequences: Vec<_> = imports
                .iter()
                .map(|it| format!("{} ({}) will be destroyed.", it.path, it.reference))
                .collect();
            self.consent.obtain(&consequences, "Destroy?")?;
        }
        let (mut changes, mut outcome) = (Vec::new(), Ok(()));
        for import in imports {
            let request = DeleteLibraryImportRequest {
                parent: gateway.parent.clone(),
                reference: import.reference.clone(),
            };
            match answer(gateway.libraries().delete_library_import(request).await) {
                Ok(_) => changes.push(format!("Destroyed {}.", import.path)),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        print_changes(format, &changes)?;
        outcome
    }
}

fn print(imports: Vec<Import>, format: Format) -> Result<()> {
    if format == Format::Json {
        print_json(&imports)?;
    } else if imports.is_empty() {
        print_line("No library item has been imported.")?;
    } else {
        let row = |it: Import| {
            [
                it.reference,
                it.source,
                it.version,
                it.state.to_string(),
                it.clones.to_string(),
                it.path,
            ]
        };
        print_table(
            ["REFERENCE", "SOURCE", "VERSION", "STATE", "CLONES", "PATH"],
            imports.into_iter().map(row),
        )?;
    }
    Ok(())
}
