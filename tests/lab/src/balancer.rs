//! What a Service is to its pods: each TCP connection goes to the first replica that takes it.

use anyhow::Result;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

/// Forwards until dropped.
pub struct Balancer {
    /// As `host:port`.
    pub address: String,
    _task: JoinSet<()>,
}

impl Balancer {
    pub async fn start(replicas: Vec<String>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (address, mut task) = (listener.local_addr()?.to_string(), JoinSet::new());
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, replicas.clone()));
            }
        });
        Ok(Self { address, _task: task })
    }
}

async fn forward(mut client: TcpStream, replicas: Vec<String>) -> Result<()> {
    for replica in replicas {
        if let Ok(mut server) = TcpStream::connect(replica).await {
            client.set_nodelay(true).and(server.set_nodelay(true))?;
            copy_bidirectional(&mut client, &mut server).await?;
            break;
        }
    }
    Ok(())
}
