//! Calls to a Kubernetes API whose replies are read by us, so that each has a deadline and, from a
//! tenant's cluster, a bound on its memory.

use std::{error::Error, io, time::Duration};

use futures::future::OptionFuture;
use http::{Request, Response, StatusCode, header::RETRY_AFTER};
use http_body_util::BodyExt;
use kube::{client::Body, core::Status};
use mooring_limits::{Budget, Exhausted, Reservation, json_weight};
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::timeout};

use super::{quotable, root_cause};

const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const MAX_ERROR_BYTES: usize = 16 << 10;

/// A new leader reads Secrets for every cluster. All at once, each on a new TLS connection, those
/// calls would swamp the management API.
static PER_CLUSTER_CALLS: Semaphore = Semaphore::const_new(16);

#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    pub code: Option<StatusCode>,
    /// Whether the server is there, and our credentials or trust, or what it sends, are at fault.
    pub refused: bool,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn unusable(cause: String) -> Self {
        Self { cause, code: None, refused: true, retry_after: None }
    }

    pub fn silence(cause: &str) -> Self {
        Self { refused: false, ..Self::unusable(cause.to_owned()) }
    }

    pub fn of_status(code: StatusCode, message: &str) -> Self {
        let cause =
            if message.is_empty() { format!("HTTP {code}") } else { quotable(message.trim()) };
        let refused = [401, 403, 429].contains(&code.as_u16());
        Self { cause, code: Some(code), refused, retry_after: None }
    }

    pub fn is_throttling(&self) -> bool {
        self.code == Some(StatusCode::TOO_MANY_REQUESTS)
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        // An I/O error hides the one that it wraps from `source`.
        fn deeper<'a>(error: &&'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
            match error.downcast_ref::<io::Error>() {
                Some(io) => io.get_ref().map(|inner| inner as _),
                None => (*error).source(),
            }
        }
        let refused = std::iter::successors(Some(&error as &dyn Error), deeper)
            .any(|cause| cause.is::<rustls::Error>());
        Self { refused, ..Self::unusable(root_cause(&error)) }
    }
}

impl From<kube::core::request::Error> for Failure {
    fn from(error: kube::core::request::Error) -> Self {
        Self::unusable(root_cause(&error))
    }
}

impl From<serde_json::Error> for Failure {
    /// The parser's own words may quote a Secret.
    fn from(error: serde_json::Error) -> Self {
        Self::unusable(format!("its answer cannot be read, at column {}", error.column()))
    }
}

impl From<Exhausted> for Failure {
    fn from(exhausted: Exhausted) -> Self {
        Self::unusable(exhausted.to_string())
    }
}

#[derive(Clone)]
pub struct Server {
    pub client: kube::Client,
    /// For one call, and for a watch to begin.
    pub timeout: Duration,
    /// The budget of its replies, and its name there. The management cluster is trusted, and has none.
    pub bound: Option<(Budget, String)>,
    /// Set if its calls take turns with others. The wait for a turn is not timed.
    pub turns: Option<&'static Semaphore>,
}

/// Bytes of a reply that have yet to be decoded.
pub struct Buffer {
    pub bytes: Vec<u8>,
    memory: Option<Reservation>,
}

impl Buffer {
    /// Returns false at the end of the body.
    pub async fn fill(&mut self, body: &mut Body) -> Result<bool, Failure> {
        let Some(frame) = body.frame().await else { return Ok(false) };
        let data = frame?.into_data().unwrap_or_default();
        if let Some(memory) = &mut self.memory {
            memory.grow_patiently(data.len() + json_weight(&data)).await?;
        }
        self.bytes.extend_from_slice(&data);
        Ok(true)
    }

    /// Drops the first bytes, which have been decoded.
    pub fn consume(&mut self, length: usize) -> Result<(), Failure> {
        self.bytes = self.bytes.split_off(length);
        let weight = || self.bytes.len() + json_weight(&self.bytes);
        Ok(self.memory.as_mut().map_or(Ok(()), |memory| memory.resize(weight()))?)
    }
}

impl Server {
    pub fn management(client: kube::Client) -> Self {
        Self { client, timeout: Duration::from_secs(30), bound: None, turns: None }
    }

    /// The management API, for a call of which each cluster makes its own.
    pub fn management_in_turn(client: kube::Client) -> Self {
        Self { turns: Some(&PER_CLUSTER_CALLS), ..Self::management(client) }
    }

    pub fn buffer(&self) -> Buffer {
        Buffer {
            bytes: Vec::new(),
            memory: self.bound.as_ref().map(|(budget, holder)| budget.open(holder)),
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, request: Request<Vec<u8>>) -> Result<T, Failure> {
        self.in_time(async {
            let (mut body, mut buffer) = (self.open(request).await?, self.buffer());
            while buffer.fill(&mut body).await? {}
            Ok(serde_json::from_slice(&buffer.bytes)?)
        })
        .await
    }

    pub async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let _turn = OptionFuture::from(self.turns.map(Semaphore::acquire)).await;
        timeout(self.timeout, work)
            .await
            .unwrap_or_else(|_| Err(Failure::silence("no answer in time")))
    }

    /// The body of a reply that tells of success.
    pub async fn open(&self, request: Request<Vec<u8>>) -> Result<Body, Failure> {
        let response = self.client.send(request.map(Body::from)).await?;
        if response.status().is_success() {
            Ok(response.into_body())
        } else {
            Err(refusal(response).await)
        }
    }
}

async fn refusal(response: Response<Body>) -> Failure {
    let (head, body) = response.into_parts();
    let body = http_body_util::Limited::new(body, MAX_ERROR_BYTES).collect().await.ok();
    let status = body.and_then(|body| serde_json::from_slice::<Status>(&body.to_bytes()).ok());
    let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Failure {
        retry_after: seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)),
        ..Failure::of_status(head.status, &status.map(|status| status.message).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_told_from_a_partition() {
        let api = |code| Failure::of_status(StatusCode::from_u16(code).unwrap(), "no");
        let service = |error: io::Error| {
            Failure::from(kube::Error::Service(Box::new(io::Error::other(error))))
        };
        let untrusted = rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer);
        assert!(api(401).refused && api(403).refused && api(429).refused);
        assert!(service(io::Error::other(untrusted)).refused);
        assert!(!api(503).refused && !service(io::ErrorKind::ConnectionRefused.into()).refused);
    }
}
