//! A cap and a timeout for the connections of a listener.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    time::{Instant, Sleep, sleep},
};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

/// Longer than the intervals of gRPC's pings, of a scrape, and of Go's idle connections.
const IDLE_TIMEOUT: Duration = Duration::from_secs(100);
/// After running out of file descriptors, which trying again at once would not mend.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The next connection, however many attempts that takes.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    // In a flood, connections that were closed to make room must get to run, and end.
    tokio::task::yield_now().await;
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// A set of open connections. When it is full, the quietest makes way for a new one, so that
/// idle sockets can never shut anyone out. Clones share the set.
#[derive(Clone)]
pub struct Sockets {
    cap: usize,
    idle_timeout: Duration,
    open: Arc<Mutex<Vec<Weak<Status>>>>,
}

struct Status {
    activity: Mutex<Activity>,
    evicted: CancellationToken,
}

/// Ordered so that a client which has never sent anything is the first to go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Activity {
    has_spoken: bool,
    latest: Instant,
}

/// A connection that fails once it has been idle for too long, or has had to make way.
pub struct Socket<S> {
    stream: S,
    status: Arc<Status>,
    evicted: Pin<Box<WaitForCancellationFutureOwned>>,
    idle_timeout: Duration,
    idle: Pin<Box<Sleep>>,
}

impl Sockets {
    pub fn new(cap: usize) -> Self {
        Self { cap, idle_timeout: IDLE_TIMEOUT, open: Arc::default() }
    }

    pub fn admit<S>(&self, stream: S) -> Socket<S> {
        let mut open = self.open.lock();
        open.retain(|status| status.upgrade().is_some_and(|it| !it.evicted.is_cancelled()));
        if open.len() >= self.cap {
            let quietest =
                open.iter().filter_map(Weak::upgrade).min_by_key(|it| *it.activity.lock());
            quietest.inspect(|status| status.evicted.cancel());
        }
        let activity = Activity { has_spoken: false, latest: Instant::now() };
        let status =
            Arc::new(Status { activity: activity.into(), evicted: CancellationToken::new() });
        open.push(Arc::downgrade(&status));
        Socket {
            stream,
            evicted: Box::pin(status.evicted.clone().cancelled_owned()),
            status,
            idle_timeout: self.idle_timeout,
            idle: Box::pin(sleep(self.idle_timeout)),
        }
    }
}

impl<S: Unpin> Socket<S> {
    fn poll_guarded<T>(
        &mut self,
        context: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let polled = poll(Pin::new(&mut self.stream), context);
        let is_evicted = match polled {
            Poll::Ready(_) => self.status.evicted.is_cancelled(),
            Poll::Pending => self.evicted.as_mut().poll(context).is_ready(),
        };
        if is_evicted {
            return Poll::Ready(Err(io::Error::other("it made way for a newer connection")));
        }
        // The timer is moved only when it fires, which is cheaper than at every read.
        while polled.is_pending() && self.idle.as_mut().poll(context).is_ready() {
            let deadline = self.status.activity.lock().latest + self.idle_timeout;
            if deadline <= Instant::now() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            self.idle.as_mut().reset(deadline);
        }
        polled
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = self.poll_guarded(context, |stream, context| stream.poll_read(context, buffer));
        if read.is_ready() {
            *self.status.activity.lock() = Activity { has_spoken: true, latest: Instant::now() };
        }
        read
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_guarded(context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_guarded(context, AsyncWrite::poll_flush)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_guarded(context, AsyncWrite::poll_shutdown)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn a_silent_connection_makes_way_before_an_older_one_that_has_spoken() {
        let sockets = Sockets::new(2);
        let ((mut client, spoken), (_client, silent)) = (duplex(8), duplex(8));
        let mut spoken = sockets.admit(spoken);
        client.write_all(b"ab").await.unwrap();
        spoken.read_u8().await.unwrap();
        let mut silent = sockets.admit(silent);

        let _newest = sockets.admit(duplex(8).0);
        assert!(silent.read_u8().await.unwrap_err().to_string().contains("made way"));
        assert_eq!(spoken.read_u8().await.unwrap(), b'b');
    }

    #[tokio::test]
    async fn a_client_that_neither_sends_nor_reads_is_timed_out() {
        let sockets = Sockets { idle_timeout: Duration::from_millis(10), ..Sockets::new(2) };
        let (_client, server) = duplex(8);
        let mut server = sockets.admit(server);
        assert_eq!(server.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert_eq!(server.write_all(&[0; 9]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
