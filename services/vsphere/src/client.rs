//! SOAP over HTTPS.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mooring_limits::{Budget, Reservation};
use mooring_syntax::proxy;
use parking_lot::Mutex;
use reqwest::{
    Method, RequestBuilder, Response, StatusCode, Url,
    header::{CONTENT_TYPE, COOKIE, RETRY_AFTER},
    redirect,
};
use tokio::sync::Semaphore;
use tracing::{Instrument, Span, field};

use crate::{Address, Element, Error, Trust, cookies::SessionCookies, reply, secrets::Secrets};

/// Larger replies are parsed off the async threads, which other vCenters share.
const INLINE_PARSE_BYTES: usize = 256 << 10;
/// vCenter starts to queue at about 640 operations, which all its clients share.
const MAX_CONCURRENT_CALLS: usize = 64;
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Joins calls to the application's traces and metrics.
pub trait Observer: Send + Sync {
    /// What vCenter should log beside the call being made now, such as a trace id.
    fn operation_id(&self) -> Option<String>;
    fn call_ended(&self, method: &str, error: Option<&Error>, elapsed: Duration);
}

/// The way to one vCenter. Clones share their HTTP connections.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub(crate) address: Address,
    timeout: Duration,
    observer: Arc<dyn Observer>,
    turns: Arc<Semaphore>,
    replies: Budget,
    pub(crate) secrets: Arc<Secrets>,
    /// Until when vCenter, or a proxy in front of it, has asked to be left alone.
    retry_at: Arc<Mutex<Option<Instant>>>,
}

/// Which of vCenter's SOAP services is called.
#[derive(Clone, Copy)]
pub(crate) enum Service<'a> {
    Vim {
        api_version: &'a str,
    },
    /// It knows its caller by the id of the other service's session.
    StoragePolicy {
        session_id: Option<&'a str>,
    },
}

/// What goes with a request besides its body.
#[derive(Clone, Copy)]
pub(crate) struct CallOptions<'a> {
    pub service: Service<'a>,
    pub cookies: Option<&'a SessionCookies>,
    /// How long vCenter was told that it may hold the call.
    pub held_for: Duration,
}

pub(crate) struct SoapReply {
    /// The `…Response` element.
    pub body: Element,
    pub cookies: Option<SessionCookies>,
    /// What the body takes.
    pub memory: Reservation,
}

impl Client {
    /// Makes no call. `timeout` limits each later one, and `replies` the memory of their answers.
    pub fn new(
        address: Address,
        trust: &Trust,
        timeout: Duration,
        observer: Arc<dyn Observer>,
        replies: Budget,
    ) -> Result<Self, Error> {
        let tls = trust.client_config().map_err(|error| Error::Unreachable(error.to_string()))?;
        let mut http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .user_agent(concat!("mooring/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the password to a host that nobody chose.
            .redirect(redirect::Policy::none())
            // Shorter than the whole, so that "never sent" can be told from "no answer".
            .connect_timeout(CONNECT_TIMEOUT.min(timeout / 2))
            // A change sent down a connection that a firewall forgot has an unknown outcome.
            .pool_idle_timeout(Duration::from_secs(20));
        http = match proxy::for_server(address.host(), address.port()).map(reqwest::Proxy::all) {
            Some(Ok(proxy)) => http.proxy(proxy),
            // Its text may hold a password.
            Some(Err(_)) => {
                return Err(Error::Unreachable("HTTPS_PROXY is not a usable URL".into()));
            }
            None => http.no_proxy(),
        };
        let turns = Arc::new(Semaphore::new(MAX_CONCURRENT_CALLS));
        Ok(Self {
            http: http.build()?,
            address,
            timeout,
            observer,
            turns,
            replies,
            secrets: Arc::default(),
            retry_at: Arc::default(),
        })
    }

    /// How long is left of the pause that the last `Retry-After` asked for. Calls fail meanwhile.
    pub fn retry_after(&self) -> Duration {
        self.retry_at
            .lock()
            .map_or(Duration::ZERO, |at| at.saturating_duration_since(Instant::now()))
    }

    /// Returns an empty reservation for the reply's body too.
    pub(crate) async fn send(
        &self,
        request: RequestBuilder,
    ) -> Result<(Response, Reservation), Error> {
        let response = request.send().await?;
        let seconds =
            response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        if let Some(seconds) = seconds.filter(|_| !response.status().is_success()) {
            *self.retry_at.lock() =
                Some(Instant::now() + Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER));
        }
        let holder = format!("{}:{}", self.address.host(), self.address.port());
        Ok((response, self.replies.open(&holder)))
    }

    pub(crate) async fn call(
        &self,
        request: Element,
        options: CallOptions<'_>,
    ) -> Result<SoapReply, Error> {
        let exchange = self.exchange(&request, options);
        match request.name() {
            // The inventory must stay current, and a session must end, however busy we are.
            method @ ("WaitForUpdatesEx" | "Logout") => self.measured(method, exchange).await,
            method => self.observed(method, exchange).await,
        }
    }

    pub(crate) fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url).timeout(self.timeout)
    }

    /// Runs one call in its turn.
    pub(crate) async fn observed<T>(
        &self,
        method: &str,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let in_turn = async {
            if !self.retry_after().is_zero() {
                return Err(Error::Unreachable(
                    "it has asked for a pause, with Retry-After".into(),
                ));
            }
            let turn = tokio::time::timeout(self.timeout, self.turns.acquire()).await;
            let _turn = turn.map_err(|_| {
                Error::Unreachable(format!("{MAX_CONCURRENT_CALLS} earlier calls are unanswered"))
            })?;
            call.await
        };
        self.measured(method, in_turn).await
    }

    /// Runs one call, in the caller's trace and in the metrics.
    async fn measured<T>(
        &self,
        method: &str,
        call: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        // Background calls belong to no trace, and must not each start one.
        let span = if Span::current().is_none() {
            Span::none()
        } else {
            tracing::info_span!(
                "vcenter",
                otel.name = method,
                otel.kind = "client",
                otel.status_description = field::Empty,
                "error.type" = field::Empty,
                server.address = self.address.host(),
                server.port = i64::from(self.address.port()),
            )
        };
        let started = Instant::now();
        let result = call.instrument(span.clone()).await;
        if let Err(error) = &result {
            // A fault's message can quote what was sent.
            let (kind, description) = match error {
                Error::Fault(fault) => (fault.kind.as_str(), fault.kind.clone()),
                other => ("_OTHER", other.to_string()),
            };
            span.record("error.type", kind).record("otel.status_description", description);
        }
        self.observer.call_ended(method, result.as_ref().err(), started.elapsed());
        result
    }

    async fn exchange(
        &self,
        request: &Element,
        options: CallOptions<'_>,
    ) -> Result<SoapReply, Error> {
        let operation_id = self.observer.operation_id();
        let mut headers = Vec::from_iter(operation_id.map(|id| Element::leaf("operationID", id)));
        let (url, namespace, version) = match options.service {
            Service::Vim { api_version } => (self.address.url().clone(), "vim25", api_version),
            // It numbers its versions apart from vCenter's, and with none named speaks its latest.
            Service::StoragePolicy { session_id } => {
                headers.extend(session_id.map(|id| Element::leaf("vcSessionCookie", id)));
                (self.address.beside(["pbm"]), "pbm", "")
            }
        };
        let mut post = self
            .request(Method::POST, url)
            .timeout(self.timeout + options.held_for)
            .header(CONTENT_TYPE, "text/xml; charset=utf-8")
            .header("SOAPAction", format!("\"urn:{namespace}/{version}\""))
            .body(request.to_envelope(namespace, &headers).map_err(Error::Unsendable)?);
        if let Some(cookies) = options.cookies {
            post = post.header(COOKIE, cookies.header());
        }
        let (response, mut memory) = self.send(post).await?;
        let status = response.status();
        // SOAP faults come with 500. Anything else is from a proxy in front of vCenter.
        if status.is_redirection() {
            return Err(Error::NoAnswer(format!("HTTP {status}; redirects are not followed")));
        } else if status == StatusCode::NOT_FOUND && self.address.url().path() != "/sdk" {
            return Err(Error::NoAnswer(format!(
                "HTTP {status}; the API is usually at /sdk, so leave the path out of the address"
            )));
        } else if status != StatusCode::OK && status != StatusCode::INTERNAL_SERVER_ERROR {
            return Err(Error::NoAnswer(format!("HTTP {status}")));
        }
        let cookies = SessionCookies::set_by(response.headers());
        let bytes = reply::read(response, &mut memory).await?;
        memory.grow_patiently(reply::xml_weight(&bytes)).await?;
        let (expected, secrets) = (format!("{}Response", request.name()), self.secrets.clone());
        let is_small = bytes.len() + secrets.size() <= INLINE_PARSE_BYTES;
        let open = move || {
            Ok(SoapReply {
                body: reply::open_envelope(&bytes, &expected, &secrets)?,
                cookies,
                memory,
            })
        };
        if is_small {
            return open();
        }
        tokio::task::spawn_blocking(open)
            .await
            .map_err(|error| Error::Malformed(error.to_string()))?
    }
}
