//! The cookies of a SOAP session.
//!
//! They belong to the login and not to the HTTP client, which outlives it. All are sent back
//! whatever their domain and path, which a proxy in front of vCenter need not have rewritten.

use cookie::Cookie;
use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};

/// It has no `Debug`, since it opens the session.
pub(crate) struct SessionCookies {
    header: HeaderValue,
    session_id: Option<String>,
}

impl SessionCookies {
    /// `None` if the reply sets no cookie.
    pub fn set_by(reply: &HeaderMap) -> Option<Self> {
        let lines = reply.get_all(SET_COOKIE).iter();
        let cookies: Vec<_> =
            lines.filter_map(|line| Cookie::parse(line.to_str().ok()?).ok()).collect();
        if cookies.is_empty() {
            return None;
        }
        let pairs: Vec<_> = cookies.iter().map(|cookie| cookie.stripped().to_string()).collect();
        let mut header = HeaderValue::from_str(&pairs.join("; ")).ok()?;
        header.set_sensitive(true);
        let session = cookies.iter().find(|cookie| cookie.name() == "vmware_soap_session");
        Some(Self { header, session_id: session.map(|cookie| cookie.value_trimmed().to_owned()) })
    }

    /// The value of a request's `Cookie` header.
    pub fn header(&self) -> &HeaderValue {
        &self.header
    }

    /// As the storage policy service wants it, with no quotes.
    pub fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cookie_goes_back_as_it_was_set() {
        let mut reply = HeaderMap::new();
        assert!(SessionCookies::set_by(&reply).is_none());
        for line in [
            "balancer=a%2Fb=; Domain=elsewhere.example",
            "vmware_soap_session=\"52ab\"; Path=/; HttpOnly; Secure;",
        ] {
            reply.append(SET_COOKIE, HeaderValue::from_static(line));
        }
        let cookies = SessionCookies::set_by(&reply).unwrap();
        assert_eq!(cookies.header(), "balancer=a%2Fb=; vmware_soap_session=\"52ab\"");
        assert!(cookies.header().is_sensitive());
        assert_eq!(cookies.session_id(), Some("52ab"));
    }
}
