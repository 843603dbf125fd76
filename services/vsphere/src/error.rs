//! How a call fails.

use std::{error::Error as StdError, io};

use mooring_limits::Exhausted;
use mooring_syntax::text::{clipped, printable};
use rustls::CertificateError;

use crate::{Fault, XmlError, trust::Untrusted};

/// A cause can quote the names in a certificate.
const MAX_CAUSE_BYTES: usize = 600;

/// Why a call has no result. No variant holds request or reply text.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The request could not be written, so it was not sent.
    #[error("the request cannot be sent: {0}")]
    Unsendable(XmlError),
    #[error("its certificate is not trusted: {0}")]
    Untrusted(Untrusted),
    /// No connection was made, so nothing was sent.
    #[error("cannot connect: {0}")]
    Unreachable(String),
    /// The request was, or may have been, sent; no answer came.
    #[error("no answer: {0}")]
    NoAnswer(String),
    /// Something answered, but not with what the API promises.
    #[error("unusable answer: {0}")]
    Malformed(String),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl Error {
    /// Whether vCenter may have done what was asked, although the call failed.
    pub fn may_have_acted(&self) -> bool {
        matches!(self, Self::NoAnswer(_) | Self::Malformed(_))
    }

    /// Whether vCenter refused with exactly this fault type.
    pub fn is_fault(&self, kind: &str) -> bool {
        matches!(self, Self::Fault(fault) if fault.kind == kind)
    }

    /// Whether the session is gone. The call was not carried out.
    pub fn is_session_expired(&self) -> bool {
        self.is_fault(Fault::NOT_AUTHENTICATED)
    }

    pub fn is_not_found(&self) -> bool {
        self.is_fault("ManagedObjectNotFound")
    }

    pub(crate) fn lacking(what: &str) -> Self {
        Self::Malformed(format!("it has no {what}"))
    }
}

impl From<Exhausted> for Error {
    fn from(exhausted: Exhausted) -> Self {
        Self::Malformed(exhausted.to_string())
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let mut cause: &(dyn StdError + 'static) = &error;
        while let Some(deeper) = cause_of(cause) {
            cause = deeper;
        }
        if let Some(rustls::Error::InvalidCertificate(CertificateError::Other(other))) =
            cause.downcast_ref()
            && let Some(untrusted) = other.0.downcast_ref::<Untrusted>()
        {
            return Self::Untrusted(untrusted.clone());
        }
        let text = if error.is_timeout() {
            "timed out".to_owned()
        } else {
            printable(&clipped(&cause.to_string(), MAX_CAUSE_BYTES))
        };
        if error.is_connect() { Self::Unreachable(text) } else { Self::NoAnswer(text) }
    }
}

/// `io::Error::source` skips the error that it wraps, which is the one wanted.
fn cause_of<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}
