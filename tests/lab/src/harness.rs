//! Runs scenarios side by side, each on a fixture of its own.

use std::{
    convert::Infallible,
    fs,
    panic::AssertUnwindSafe,
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use libtest_mimic::{Arguments, Completion, Trial};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::runtime::{Handle, Runtime};

use crate::{fresh_directory, repository, stop_everything, vcenter::VCenter};

/// Ends a scenario that hangs outside any wait.
const SCENARIO_LIMIT: Duration = Duration::from_secs(1800);

/// What a scenario runs on. The type of its one argument chooses it.
#[allow(async_fn_in_trait, reason = "a scenario stays on its own thread")]
pub trait Fixture: Sized {
    async fn set_up(directory: &Path) -> Result<Self>;

    /// What must hold all along. A failure ends the scenario at once.
    async fn check(&self) -> Result<()>;

    /// Makes the last checks, and saves what explains a failure.
    async fn finish(&self, passed: bool) -> Result<()>;

    /// Does some work while checking the fixture.
    async fn unless_broken<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::select! {
            outcome = work => outcome,
            Err(broken) = keep_checking(self) => Err(broken),
        };
        // A broken fixture is the likelier cause of whatever else went wrong.
        self.check().await.and(outcome)
    }
}

impl Fixture for VCenter {
    async fn set_up(directory: &Path) -> Result<Self> {
        Self::start(directory, &[]).await
    }

    async fn check(&self) -> Result<()> {
        VCenter::check(self).await
    }

    async fn finish(&self, _passed: bool) -> Result<()> {
        Ok(())
    }
}

/// A directory, with nothing running.
pub struct TempDirEnv {
    pub directory: PathBuf,
}

impl Fixture for TempDirEnv {
    async fn set_up(directory: &Path) -> Result<Self> {
        Ok(Self { directory: directory.to_owned() })
    }

    async fn check(&self) -> Result<()> {
        Ok(())
    }

    async fn finish(&self, _passed: bool) -> Result<()> {
        Ok(())
    }
}

/// Whether scenarios that take a sample should take everything.
pub fn is_full() -> bool {
    std::env::var_os("MOORING_FULL").is_some()
}

type Play = Box<dyn FnOnce(&Handle, &Path) -> Result<()> + Send>;

pub struct Scenario {
    name: String,
    play: Play,
    prerequisite: fn() -> Result<()>,
}

/// Lists `async fn(&SomeStage) -> Result<()>` functions as scenarios, under their own names.
#[macro_export]
macro_rules! scenarios {
    ($($story:path),* $(,)?) => {
        vec![$($crate::Scenario::new(stringify!($story), $story)),*]
    };
}

impl Scenario {
    pub fn new<S: Fixture>(
        name: &str,
        story: impl AsyncFnOnce(&S) -> Result<()> + Send + 'static,
    ) -> Self {
        Self {
            name: name.replace(' ', ""),
            play: Box::new(|runtime, directory| runtime.block_on(play(directory, story))),
            prerequisite: || Ok(()),
        }
    }

    /// Has it reported as ignored, with the reason, if this fails.
    #[must_use]
    pub fn needing(self, prerequisite: fn() -> Result<()>) -> Self {
        Self { prerequisite, ..self }
    }

    /// Puts a subject before its name, so that the word selects it.
    #[must_use]
    pub fn under(self, subject: &str) -> Self {
        Self { name: format!("{subject}::{}", self.name), ..self }
    }

    fn into_trial(self, runtime: Handle, logs: &Path) -> Trial {
        let directory = logs.join(self.name.replace("::", "."));
        let name = self.name.clone();
        let attempt = move || {
            if let Err(lack) = (self.prerequisite)() {
                return Ok(Completion::ignored_with(lack));
            }
            let start = Instant::now();
            (self.play)(&runtime, &fresh_directory(directory.clone())?)
                .map_err(|error| format!("{error:#}\nLogs are kept in {}", directory.display()))
                // The summary repeats it, but only once the whole suite is over.
                .inspect_err(|error| eprintln!("{}: {error}", self.name))?;
            eprintln!("{:>6.1} s  {}", start.elapsed().as_secs_f32(), self.name);
            // A killed program can still be writing there; `run` removes what is left.
            let _ = fs::remove_dir_all(directory);
            Ok(Completion::Completed)
        };
        Trial::ignorable_test(name, attempt).with_ignored_flag(true)
    }
}

async fn play<S: Fixture>(
    directory: &Path,
    story: impl AsyncFnOnce(&S) -> Result<()>,
) -> Result<()> {
    let fixture = S::set_up(directory).await.context("setting up")?;
    let told = async {
        let told =
            tokio::time::timeout(SCENARIO_LIMIT, AssertUnwindSafe(story(&fixture)).catch_unwind())
                .await;
        told.with_context(|| format!("still running after {SCENARIO_LIMIT:?}"))?.unwrap_or_else(
            |panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(anyhow!(
                    "{}",
                    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("panicked")
                ))
            },
        )
    };
    let outcome = fixture.unless_broken(told).await;
    let finished = fixture.finish(outcome.is_ok()).await;
    outcome.and(finished)
}

async fn keep_checking(fixture: &impl Fixture) -> Result<Infallible> {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        fixture.check().await?;
    }
}

/// The `main` of a test program. Scenarios need outside programs, so they run only with `--ignored`.
pub fn run(scenarios: Vec<Scenario>) -> Result<ExitCode> {
    let mut arguments = Arguments::from_args();
    // Scenarios mostly wait, but each has bursts that fill a core.
    arguments.test_threads.get_or_insert((3 * thread::available_parallelism()?.get()).min(16));
    // A failed assertion needs its place, not forty frames of executor.
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
    // Some scenarios hold a thousand sockets.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let runtime = Runtime::new()?;
    let logs = repository()?.join(format!(".lab/scenarios/{}", std::process::id()));
    let trials =
        scenarios.into_iter().map(|scenario| scenario.into_trial(runtime.handle().clone(), &logs));
    let conclusion = libtest_mimic::run(&arguments, trials.collect());
    stop_everything();
    if !conclusion.has_failed() && logs.exists() {
        fs::remove_dir_all(logs)?;
    }
    Ok(conclusion.exit_code())
}
