//! Connections from clients, each with the identity that its certificate proves.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, SystemTime},
};

use futures::stream::{self, BoxStream, StreamExt};
use mooring_limits::Socket;
use mooring_tls::{Acceptor, Peer, TlsListener};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpListener,
    time::{Sleep, sleep},
};
use tonic::transport::server::Connected;

use crate::access::{Caller, Clients};

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// It ends when its certificate expires, so that the client comes back with a renewed one or not at all.
pub struct Accepted {
    socket: Socket<Box<dyn Io>>,
    caller: Arc<Caller>,
    expiry: Pin<Box<Sleep>>,
}

pub type Incoming = BoxStream<'static, io::Result<Accepted>>;

pub fn accept(listener: TcpListener, acceptor: Option<Acceptor>, clients: Clients) -> Incoming {
    let Some(acceptor) = acceptor else {
        let plain = stream::unfold(listener, |listener| async {
            Some((mooring_limits::accept(&listener).await.0, listener))
        });
        return plain
            .map(move |socket| {
                socket.set_nodelay(true)?;
                Ok(Accepted::new(clients.identify(None, &socket), Box::new(socket), Duration::MAX))
            })
            .boxed();
    };
    let secured = stream::unfold(TlsListener::new(listener, acceptor), |mut listener| async {
        Some((listener.accept().await.0, listener))
    });
    secured
        .map(move |socket| {
            let peer = Peer::of(&socket);
            let caller =
                clients.identify(peer.as_ref().map(|peer| peer.name.as_str()), socket.get_ref().0);
            let left = peer.map_or(Duration::MAX, |peer| {
                peer.expires.duration_since(SystemTime::now()).unwrap_or_default()
            });
            Ok(Accepted::new(caller, Box::new(socket), left))
        })
        .boxed()
}

impl Accepted {
    fn new(caller: Arc<Caller>, socket: Box<dyn Io>, lifetime: Duration) -> Self {
        Self { socket: caller.sockets.admit(socket), caller, expiry: Box::pin(sleep(lifetime)) }
    }
}

impl Connected for Accepted {
    type ConnectInfo = Arc<Caller>;

    fn connect_info(&self) -> Arc<Caller> {
        self.caller.clone()
    }
}

impl AsyncRead for Accepted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.expiry.as_mut().poll(context).is_ready() {
            return Poll::Ready(Err(io::Error::other("the client's certificate has expired")));
        }
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for Accepted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
