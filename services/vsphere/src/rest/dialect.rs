//! The Automation API's two forms. `/rest` has been deprecated since 7.0 Update 2, which brought `/api`.

use mooring_syntax::text::{clipped, printable};
use reqwest::{StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Address, Error, Fault, ServiceContent, secrets::Secrets};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Api,
    Rest,
}

/// A service's path under each. A `*` stands for the id, which otherwise comes last.
#[derive(Clone, Copy)]
pub(super) struct Endpoint {
    api: Option<&'static str>,
    rest: &'static str,
}

impl Endpoint {
    pub const fn new(api: &'static str, rest: &'static str) -> Self {
        Self { api: Some(api), rest }
    }

    /// A service for which no path under `/api` is published. One login serves both.
    pub const fn only_rest(rest: &'static str) -> Self {
        Self { api: None, rest }
    }

    pub fn dialect_under(self, preferred: Dialect) -> Dialect {
        if self.api.is_some() { preferred } else { Dialect::Rest }
    }

    pub fn url(
        self,
        address: &Address,
        dialect: Dialect,
        id: Option<&str>,
        action: Option<&str>,
    ) -> Url {
        let (root, path) = match self.api.filter(|_| dialect == Dialect::Api) {
            Some(path) => ("api", path),
            None => ("rest", self.rest),
        };
        // The oldest services mark their ids and actions.
        let (id_mark, action_key) =
            if path.starts_with("com/") { ("id:", "~action") } else { ("", "action") };
        let mut id = id.map(|id| format!("{id_mark}{id}"));
        let named =
            path.split('/').map(|part| id.take_if(|_| part == "*").unwrap_or(part.to_owned()));
        let mut segments: Vec<_> = named.collect();
        segments.extend(id);
        let mut url = address.beside([root].into_iter().chain(segments.iter().map(String::as_str)));
        url.set_query(action.map(|action| format!("{action_key}={action}")).as_deref());
        url
    }
}

impl Dialect {
    pub fn of(server: &ServiceContent) -> Self {
        if server.has_api(&[7, 0, 2]) { Self::Api } else { Self::Rest }
    }

    /// The body of a method whose one argument is called `spec`.
    pub fn spec(self, spec: Value) -> Value {
        match self {
            Self::Api => spec,
            Self::Rest => json!({"spec": spec}),
        }
    }

    pub fn map<'a>(self, entries: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
        match self {
            Self::Api => entries.collect(),
            Self::Rest => entries.map(|(key, value)| json!({"key": key, "value": value})).collect(),
        }
    }

    pub fn open<T: DeserializeOwned>(
        self,
        status: StatusCode,
        body: &[u8],
        secrets: &Secrets,
    ) -> Result<T, Error> {
        let mut reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let is_not_found = reply["error_type"] == "NOT_FOUND"
            || reply["type"] == "com.vmware.vapi.std.errors.not_found";
        // The web server says the same of a path that it does not serve, in either form.
        let is_about_the_path = [&reply, &reply["value"]]
            .iter()
            .any(|error| error["messages"][0]["id"] == "com.vmware.vapi.rest.httpNotFound");
        let value = match self {
            Self::Api => reply,
            Self::Rest => reply.get_mut("value").map(Value::take).unwrap_or_default(),
        };

        let kind = match status {
            // The parser's own words would quote the reply, which may be a session id.
            _ if status.is_success() => {
                return T::deserialize(value)
                    .map_err(|_| Error::lacking("value of the right form"));
            }
            StatusCode::UNAUTHORIZED => Fault::REST_UNAUTHENTICATED,
            StatusCode::FORBIDDEN => Fault::REST_UNAUTHORIZED,
            StatusCode::NOT_FOUND if is_not_found && !is_about_the_path => Fault::REST_NOT_FOUND,
            StatusCode::NOT_FOUND => {
                return Err(Fault::plain(
                    "PathNotServed",
                    "the Automation API does not have this service".into(),
                )
                .into());
            }
            _ if status.is_client_error() => "InvalidRequest",
            _ => return Err(Error::NoAnswer(format!("HTTP {status}"))),
        };
        Err(Fault::plain(kind, sentences(&value["messages"], secrets)).into())
    }
}

/// The text of a list of localizable messages.
pub(super) fn sentences(messages: &Value, secrets: &Secrets) -> String {
    let texts = messages.as_array().into_iter().flatten();
    let said = texts
        .filter_map(|message| message["default_message"].as_str())
        .collect::<Vec<_>>()
        .join(" ");
    printable(&secrets.mask(&[&clipped(&said, 4096)]).concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(dialect: Dialect, status: u16, body: &str) -> Result<Vec<String>, Error> {
        dialect.open(StatusCode::from_u16(status).unwrap(), body.as_bytes(), &Secrets::default())
    }

    #[test]
    fn a_refusal_keeps_vcenter_s_words() {
        let words = r#"{"messages": [{"default_message": "No."}, {"default_message": "Ask."}]}"#;
        for (dialect, body) in
            [(Dialect::Api, words), (Dialect::Rest, &format!(r#"{{"value": {words}}}"#))]
        {
            assert_eq!(read(dialect, 403, body).unwrap_err().to_string(), "Unauthorized: No. Ask.");
        }
    }

    #[test]
    fn only_the_api_s_own_word_means_that_an_object_is_missing() {
        for (dialect, body, is_missing) in [
            (Dialect::Api, r#"{"error_type": "NOT_FOUND", "messages": []}"#, true),
            (
                Dialect::Rest,
                r#"{"type": "com.vmware.vapi.std.errors.not_found", "value": {}}"#,
                true,
            ),
            (
                Dialect::Api,
                r#"{"error_type": "NOT_FOUND", "messages": [{"id": "com.vmware.vapi.rest.httpNotFound"}]}"#,
                false,
            ),
            (Dialect::Rest, r#"{"name": "com.vmware.vapi.rest.httpNotFound"}"#, false),
            (Dialect::Rest, "404 page not found", false),
        ] {
            assert_eq!(
                read(dialect, 404, body).unwrap_err().is_fault(Fault::REST_NOT_FOUND),
                is_missing,
                "{body}"
            );
        }
    }

    #[test]
    fn what_is_not_an_answer_is_never_an_empty_list() {
        assert_eq!(read(Dialect::Rest, 200, r#"{"value": ["a"]}"#).unwrap(), ["a"]);
        assert_eq!(read(Dialect::Api, 200, r#"["a"]"#).unwrap(), ["a"]);
        for (status, body) in [(200, "<html>"), (200, "{}"), (200, ""), (302, ""), (503, "{}")] {
            for dialect in [Dialect::Api, Dialect::Rest] {
                assert!(
                    read(dialect, status, body).unwrap_err().may_have_acted(),
                    "{status} {body}"
                );
            }
        }
    }

    #[test]
    fn an_id_stays_one_segment_in_either_form() {
        let (address, item) =
            ("vc.example".parse().unwrap(), Endpoint::new("item", "com/vmware/item"));
        let url = |endpoint: Endpoint, dialect| {
            endpoint.url(&address, dialect, Some("a/b"), Some("sync")).to_string()
        };
        assert_eq!(url(item, Dialect::Api), "https://vc.example/api/item/a%2Fb?action=sync");
        assert_eq!(
            url(item, Dialect::Rest),
            "https://vc.example/rest/com/vmware/item/id:a%2Fb?~action=sync"
        );
        assert_eq!(
            url(Endpoint::only_rest("vm/*/members"), Dialect::Api),
            "https://vc.example/rest/vm/a%2Fb/members?action=sync"
        );
    }
}
