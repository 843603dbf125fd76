//! Where the checkout, the cache and our own programs are.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Context, Result, anyhow, ensure};

/// The checkout's root. Found at run time, since checkouts share one target directory.
pub fn repository() -> Result<PathBuf> {
    let here = env::current_dir()?;
    here.ancestors()
        .map(Path::to_path_buf)
        .chain(env::var_os("MOORING_ROOT").map(PathBuf::from))
        .find(|directory| directory.join("tests/lab/Cargo.toml").exists())
        .context("run this inside a Mooring checkout, or set MOORING_ROOT")
}

pub(crate) fn cache() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("MOORING_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("mooring")))
        .or_else(|| Some(variable("HOME")?.join(".cache/mooring")))
        .context("set MOORING_CACHE or HOME")
}

static PROGRAMS: OnceLock<PathBuf> = OnceLock::new();

/// Has the whole lab run the programs in a directory, such as those of an earlier release.
pub fn use_programs(directory: PathBuf) -> Result<()> {
    PROGRAMS.set(directory).map_err(|_| anyhow!("the programs are chosen already"))
}

/// One of the workspace's programs: by default, from the same build as the running one.
pub fn product(name: &str) -> Result<PathBuf> {
    if let Some(directory) = PROGRAMS.get() {
        let program = directory.join(name);
        ensure!(program.exists(), "{} is missing", program.display());
        return Ok(program);
    }
    let mut directory = env::current_exe()?.canonicalize()?;
    directory.pop();
    if directory.ends_with("deps") {
        directory.pop();
    }
    let program = directory.join(name);
    ensure!(program.exists(), "{} is missing: run `cargo build --workspace`", program.display());
    Ok(program)
}

/// Makes a directory exist and be empty.
pub fn fresh_directory(path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        fs::remove_dir_all(&path).with_context(|| format!("emptying {}", path.display()))?;
    }
    fs::create_dir_all(&path).with_context(|| format!("creating {}", path.display()))?;
    Ok(path)
}

/// Writes a file and returns its path, ready for a command line.
pub(crate) fn write(directory: &Path, name: &str, contents: impl AsRef<[u8]>) -> Result<String> {
    let path = directory.join(name);
    fs::write(&path, contents).with_context(|| format!("writing {}", path.display()))?;
    Ok(path.display().to_string())
}
