//! Connections from clients, each with the identity that its certificate proves.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, SystemTime},
};

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use mooring_tls::{Acceptor, Peer, TlsListener};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpListener,
    time::{Sleep, sleep},
};
use tonic::transport::server::{Connected, TcpIncoming};

use crate::access::{Caller, Clients};

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// It ends when its certificate expires, so that the client comes back with a renewed one or not at all.
pub struct Accepted {
    socket: Box<dyn Socket>,
    caller: Arc<Caller>,
    expiry: Pin<Box<Sleep>>,
}

pub type Incoming = BoxStream<'static, io::Result<Accepted>>;

pub fn accept(listener: TcpListener, acceptor: Option<Acceptor>, clients: Clients) -> Incoming {
    let accepted = move |socket: Box<dyn Socket>, peer: Option<Peer>| {
        let caller = clients.identify(peer.as_ref().map(|peer| peer.name.as_str()));
        let left = peer.map_or(Duration::MAX, |peer| {
            peer.expires.duration_since(SystemTime::now()).unwrap_or_default()
        });
        Accepted { socket, caller, expiry: Box::pin(sleep(left)) }
    };
    let Some(acceptor) = acceptor else {
        let plain = TcpIncoming::from(listener).with_nodelay(Some(true));
        return plain.map_ok(move |socket| accepted(Box::new(socket), None)).boxed();
    };
    let secured = stream::unfold(TlsListener::new(listener, acceptor), |mut listener| async {
        Some((listener.accept().await.0, listener))
    });
    secured
        .map(move |socket| {
            let peer = Peer::of(&socket);
            Ok(accepted(Box::new(socket), peer))
        })
        .boxed()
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
