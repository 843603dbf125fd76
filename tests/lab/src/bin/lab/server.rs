//! The lab that stays running, and the socket through which it takes orders.

use std::{
    env,
    fs::{self, File, TryLockError},
    io::ErrorKind,
    process::{ExitCode, Stdio},
};

use anyhow::{Context, Result, anyhow, bail};
use mooring_lab::{
    Cluster, ClusterEnv, Jaeger, fresh_directory, kubernetes::AddressPool, repository,
    stop_everything,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    process::Command,
};

use crate::{environment, order::Order, progress};

const SOCKET: &str = ".lab/run/socket";
const LOCK: &str = ".lab/lock";
/// The server's last output: no line of progress holds this byte.
const READY: u8 = 0;

/// Starts the server in the background, and shows its progress until it is ready.
pub async fn launch() -> Result<ExitCode> {
    // Its output is relayed, so that it holds no pipe of our caller's once we have gone.
    let mut server = Command::new("sh")
        .args(["-c", r#"exec "$0" serve 2>&1"#])
        .arg(env::current_exe()?)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let mut progress = server.stdout.take().context("the server has no output")?;
    let mut terminal = tokio::io::stdout();
    let mut buffer = [0; 1024];
    loop {
        let length = progress.read(&mut buffer).await?;
        let text = &buffer[..length];
        terminal.write_all(text.strip_suffix(&[READY]).unwrap_or(text)).await?;
        terminal.flush().await?;
        match text.last() {
            None => return Ok(ExitCode::FAILURE),
            Some(&READY) => return Ok(ExitCode::SUCCESS),
            Some(_) => {}
        }
    }
}

pub async fn serve() -> Result<()> {
    fs::create_dir_all(".lab")?;
    let lock = File::create(LOCK)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!("the lab is running already: `. .lab/env` to use it, `make lab-down` to stop it")
        }
        locked => locked?,
    }
    environment::remove()?;
    let directory = fresh_directory(repository()?.join(".lab/run"))?;
    let env = unless_abandoned(progress::start_env(&directory)).await?;
    let start_jaeger = async {
        let jaeger = Jaeger::start(&directory).await?;
        env.gateway.trace_to(&jaeger.receiver).await?;
        env.reconciler.trace_to(&jaeger.receiver).await.map(|()| jaeger)
    };
    let jaeger =
        unless_abandoned(progress::step("Start Jaeger, and send it the traces", start_jaeger))
            .await?;
    let cluster = unless_abandoned(progress::start_cluster(&env)).await?;
    let _pool = AddressPool::start(&env.kube);
    let listener = UnixListener::bind(SOCKET)?;
    environment::write(&env, &cluster).await?;
    println!("\nThe lab is running, with its logs in .lab/run.\n\n{}", environment::TOUR);
    println!("\nTraces: {}/search?service=cluster-api-reconciler", jaeger.url);
    let mut output = tokio::io::stdout();
    output.write_u8(READY).await?;
    output.flush().await?;

    loop {
        let (mut connection, _) = listener.accept().await?;
        // A caller that leaves early is no reason to stop.
        if let Ok(true) = answer(&mut connection, &env, &cluster).await {
            stop_everything();
            // The caller waits for the connection to close, and may then start another lab.
            let removed = environment::remove();
            drop((listener, lock));
            return removed;
        }
    }
}

/// Gives up if `lab up` is interrupted, which closes our input.
async fn unless_abandoned<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let (closed, on_close) = tokio::sync::oneshot::channel();
    // A thread of its own, since the runtime would wait at exit for a read of its standard input.
    std::thread::spawn(move || closed.send(std::io::stdin().read_line(&mut String::new())));
    tokio::select! {
        outcome = work => outcome,
        _ = on_close => bail!("interrupted"),
    }
}

/// Carries out one order, and tells whether it was to stop.
async fn answer(
    connection: &mut UnixStream,
    env: &ClusterEnv,
    cluster: &Cluster<'_>,
) -> Result<bool> {
    let mut line = String::new();
    BufReader::new(&mut *connection).read_line(&mut line).await?;
    let order: Order = serde_json::from_str(&line)?;
    let down = matches!(order, Order::Down);
    let outcome = order.carry_out(env, cluster).await.map_err(|error| format!("{error:#}"));
    connection.write_all(&serde_json::to_vec(&outcome)?).await?;
    Ok(down)
}

/// Has the running lab carry out an order, and returns what to print.
pub async fn send(order: &Order) -> Result<String> {
    let mut connection = match UnixStream::connect(SOCKET).await {
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            return match order {
                Order::Down => Ok("The lab is not running.\n".to_owned()),
                _ => bail!("the lab is not running: start it with `make lab`"),
            };
        }
        connected => connected?,
    };
    connection.write_all((serde_json::to_string(order)? + "\n").as_bytes()).await?;
    let mut reply = Vec::new();
    connection.read_to_end(&mut reply).await?;
    serde_json::from_slice::<Result<String, String>>(&reply)?.map_err(|error| anyhow!(error))
}
