//! The cookies of a SOAP session.
//!
//! They belong to the login and not to the HTTP client, which outlives it. All are sent back
//! whatever their domain and path, which a proxy in front of vCenter need not have rewritten.

use cookie::Cookie;
use reqwest::header::{HeaderMap, HeaderValue, SET_COOKIE};

/// It has no `Debug`, since it opens the session.
#[derive(Clone)]
pub(crate) struct SessionCookies {
    all: Vec<Cookie<'static>>,
}

impl SessionCookies {
    /// `None` if the reply sets no cookie.
    pub fn set_by(reply: &HeaderMap) -> Option<Self> {
        let lines = reply.get_all(SET_COOKIE).iter();
        let all: Vec<_> =
            lines.filter_map(|line| Cookie::parse(line.to_str().ok()?.to_owned()).ok()).collect();
        (!all.is_empty()).then_some(Self { all })
    }

    /// Takes in newer cookies, which replace those of the same names.
    pub fn update(&mut self, newer: Self) {
        self.all.retain(|old| newer.all.iter().all(|new| new.name() != old.name()));
        self.all.extend(newer.all);
    }

    /// The value of a request's `Cookie` header.
    pub fn header(&self) -> HeaderValue {
        let pairs: Vec<_> = self.all.iter().map(|cookie| cookie.stripped().to_string()).collect();
        let mut header = HeaderValue::from_str(&pairs.join("; ")).expect("they came in headers");
        header.set_sensitive(true);
        header
    }

    /// As the storage policy service wants it, with no quotes.
    pub fn session_id(&self) -> Option<&str> {
        let session = self.all.iter().find(|cookie| cookie.name() == "vmware_soap_session");
        session.map(Cookie::value_trimmed)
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
