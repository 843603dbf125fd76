//! The outside programs: pinned, and fetched or built once into a cache outside the checkout.

use std::{
    collections::HashMap,
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use ring::digest;
use tokio::process::Command;

use crate::{
    paths::{cache, fresh_directory, repository},
    process::{output, output_within},
};

/// The version of the API servers, and the one that Machines ask for.
pub const KUBERNETES_VERSION: &str = "1.34.3";

const INSTALL_LIMIT: Duration = Duration::from_secs(3600);

/// A program from conda-forge.
struct Packaged {
    program: &'static str,
    package: &'static str,
    version: &'static str,
    /// The arguments that make it print its version.
    ask: &'static [&'static str],
}

#[rustfmt::skip]
const PACKAGED: &[Packaged] = &[
    Packaged { program: "etcd", package: "etcd", version: "3.4.16", ask: &["--version"] },
    Packaged { program: "kube-apiserver", package: "kubernetes-server", version: KUBERNETES_VERSION, ask: &["--version"] },
    Packaged { program: "kube-controller-manager", package: "kubernetes-server", version: KUBERNETES_VERSION, ask: &["--version"] },
    Packaged { program: "kubectl", package: "kubernetes-client", version: KUBERNETES_VERSION, ask: &["version", "--client"] },
    Packaged { program: "kustomize", package: "kustomize", version: "5.8.1", ask: &["version"] },
    Packaged { program: "helm", package: "kubernetes-helm", version: "4.2.0", ask: &["version", "--template={{.Version}}"] },
    Packaged { program: "prometheus", package: "prometheus", version: "2.34.0", ask: &["--version"] },
    Packaged { program: "docker-compose", package: "docker-compose", version: "5.5.1", ask: &["version"] },
    Packaged { program: "buf", package: "buf", version: "1.66.0", ask: &["--version"] },
    Packaged { program: "grpcurl", package: "grpcurl", version: "1.9.3", ask: &["-version"] },
    Packaged { program: "jaeger-all-in-one", package: "jaeger-all-in-one", version: "1.31.0", ask: &["version"] },
    Packaged { program: "shellcheck", package: "shellcheck", version: "0.11.0", ask: &["--version"] },
    Packaged { program: "actionlint", package: "actionlint", version: "1.7.12", ask: &["-version"] },
    Packaged { program: "cargo-deny", package: "cargo-deny", version: "0.19.0", ask: &["--version"] },
];

/// A program built from a Go module of the checkout, whose `go.mod` pins its source.
struct Built {
    program: &'static str,
    module: &'static str,
    package: &'static str,
}

pub(crate) const CLUSTER_API_MODULE: &str = "tests/lab/cluster-api";

#[rustfmt::skip]
const BUILT: &[Built] = &[
    Built { program: "vcenter", module: "tests/fakes/vcenter", package: "./cmd/vcenter" },
    Built { program: "govc", module: "tests/fakes/vcenter", package: "./cmd/govc" },
    Built { program: "apiproxy", module: "tests/fakes/apiproxy", package: "." },
    Built { program: "capi-core", module: CLUSTER_API_MODULE, package: "sigs.k8s.io/cluster-api/core" },
    Built { program: "capi-bootstrap", module: CLUSTER_API_MODULE, package: "sigs.k8s.io/cluster-api/bootstrap/kubeadm" },
    Built { program: "capi-control-plane", module: CLUSTER_API_MODULE, package: "sigs.k8s.io/cluster-api/controlplane/kubeadm" },
    Built { program: "clusterctl", module: CLUSTER_API_MODULE, package: "sigs.k8s.io/cluster-api/cmd/clusterctl" },
];

/// The name of every tool.
pub fn names() -> impl Iterator<Item = &'static str> {
    PACKAGED.iter().map(|tool| tool.program).chain(BUILT.iter().map(|tool| tool.program))
}

/// Where a tool is, after fetching or building it if need be.
pub async fn path(program: &str) -> Result<PathBuf> {
    static FOUND: LazyLock<Mutex<HashMap<String, PathBuf>>> = LazyLock::new(Mutex::default);
    if let Some(path) = FOUND.lock().get(program) {
        return Ok(path.clone());
    }
    let path = match PACKAGED.iter().find(|tool| tool.program == program) {
        Some(tool) => tool.fetch().await?,
        None => {
            let tool = BUILT.iter().find(|tool| tool.program == program);
            tool.with_context(|| format!("the lab has no tool named {program}"))?.build().await?
        }
    };
    FOUND.lock().insert(program.to_owned(), path.clone());
    Ok(path)
}

/// A command that runs a tool.
pub async fn command(program: &str) -> Result<Command> {
    Ok(Command::new(path(program).await?))
}

impl Packaged {
    async fn fetch(&self) -> Result<PathBuf> {
        if let Some(installed) = on_path(self.program)
            && self.is_pinned_version(&installed).await
        {
            return Ok(installed);
        }
        let pin = format!("{}={}", self.package, self.version);
        let key = pin.replace('=', "-");
        let directory = cached(&key, async |directory| {
            let mut micromamba = prerequisite(
                "micromamba",
                "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
            )?;
            micromamba.args([
                "create",
                "--yes",
                "--quiet",
                "--channel",
                "conda-forge",
                &pin,
                "--prefix",
            ]);
            output_within(INSTALL_LIMIT, micromamba.arg(directory.join("prefix"))).await.map(drop)
        });
        Ok(directory.await?.join("prefix/bin").join(self.program))
    }

    async fn is_pinned_version(&self, program: &Path) -> bool {
        // Some print their version as an error, and `output` keeps only the rest.
        let mut ask = Command::new("sh");
        ask.args(["-c", r#""$0" "$@" 2>&1"#]).arg(program).args(self.ask);
        let said = output(&mut ask).await.unwrap_or_default();
        said.split_whitespace().any(|word| word.trim_start_matches('v') == self.version)
    }
}

impl Built {
    async fn build(&self) -> Result<PathBuf> {
        let key = format!("{}-{}", self.program, source_hash(self.module)?);
        let directory = cached(&key, async |directory| {
            let mut go = go(self.module)?;
            go.args(["build", "-o"]).arg(directory.join(self.program)).arg(self.package);
            output_within(INSTALL_LIMIT, &mut go).await.map(drop)
        });
        Ok(directory.await?.join(self.program))
    }
}

pub(crate) fn go(module: &str) -> Result<Command> {
    let mut go = prerequisite("go", "https://go.dev/doc/install")?;
    go.current_dir(repository()?.join(module));
    Ok(go)
}

fn prerequisite(program: &str, instructions: &str) -> Result<Command> {
    let found = on_path(program)
        .with_context(|| format!("the lab needs {program} on PATH: see {instructions}"))?;
    Ok(Command::new(found))
}

/// A program that the lab cannot fetch.
pub fn installed(program: &str) -> Result<PathBuf> {
    on_path(program).with_context(|| format!("{program} is not on PATH"))
}

fn on_path(program: &str) -> Option<PathBuf> {
    // `.lab/bin` holds links to the tools, and is rebuilt from what is found here.
    env::split_paths(&env::var_os("PATH")?)
        .filter(|directory| !directory.ends_with(".lab/bin"))
        .map(|directory| directory.join(program))
        .find(|path| path.is_file())
}

/// Returns a directory of the cache, which `fill` has completed exactly once.
pub(crate) async fn cached(
    key: &str,
    fill: impl AsyncFnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let tools = cache()?.join("tools");
    fs::create_dir_all(&tools).with_context(|| format!("creating {}", tools.display()))?;
    let lock = File::create(tools.join(format!("{key}.lock")))?;
    let _held = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;

    let directory = tools.join(key);
    let complete = directory.join("complete");
    if !complete.exists() {
        eprintln!("Preparing {key}, once");
        fill(&fresh_directory(directory.clone())?)
            .await
            .with_context(|| format!("preparing {key}"))?;
        File::create(complete)?;
    }
    Ok(directory)
}

/// Identifies the contents of a Go module, leaving out its tests.
pub(crate) fn source_hash(module: &str) -> Result<String> {
    fn add(hash: &mut digest::Context, directory: &Path) -> Result<()> {
        let mut entries = fs::read_dir(directory)?.collect::<Result<Vec<_>, _>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            if entry.file_type()?.is_dir() {
                add(hash, &entry.path())?;
            } else if !entry.file_name().as_encoded_bytes().ends_with(b"_test.go") {
                hash.update(entry.file_name().as_encoded_bytes());
                hash.update(&fs::read(entry.path())?);
            }
        }
        Ok(())
    }
    let mut hash = digest::Context::new(&digest::SHA256);
    add(&mut hash, &repository()?.join(module))?;
    Ok(crate::traces::hex(&hash.finish().as_ref()[..6]))
}
