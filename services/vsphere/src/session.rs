//! Logging in and out.

use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Method, StatusCode, header::COOKIE};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

use crate::{
    Client, Concealed, Element, Error, ObjectRef,
    client::{CallOptions, Service, SoapReply},
    cookies::SessionCookies,
    reply,
    storage_policy::PolicyService,
};

/// Announced until the server has told its own. Old, so that a server which we do
/// not support can still say what it is.
const FIRST_API_VERSION: &str = "6.5";

/// What a server says about itself before any login.
#[derive(Debug, Clone)]
pub struct ServiceContent {
    /// Such as `8.0.3`.
    pub version: String,
    /// Empty on an ESXi host.
    pub instance_uuid: String,
    /// False for an ESXi host.
    pub is_vcenter: bool,
    pub root_folder: ObjectRef,
    api_version: String,
    session_manager: ObjectRef,
    pub(crate) property_collector: ObjectRef,
    pub(crate) search_index: ObjectRef,
    pub(crate) task_manager: ObjectRef,
    pub(crate) view_manager: ObjectRef,
    pub(crate) event_manager: Option<ObjectRef>,
    pub(crate) crypto_manager: Option<ObjectRef>,
    pub(crate) authorization_manager: Option<ObjectRef>,
}

impl ServiceContent {
    pub fn major_version(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// Whether the server has this version of the API, such as `[7, 0, 2]`, or a later one.
    pub fn has_api(&self, version: &[u32]) -> bool {
        let own = self.api_version.split('.').map(|part| part.parse().unwrap_or(0));
        own.chain(std::iter::repeat(0)).take(version.len()).ge(version.iter().copied())
    }

    /// Reads the `returnval` of `RetrieveServiceContent`.
    pub fn parse(content: &Element) -> Result<Self, Error> {
        let object = |name| content.reference_at(name).ok_or_else(|| Error::lacking(name));
        let text = |path| content.text_at(path).unwrap_or_default().to_owned();
        let api_version = text("about.apiVersion");
        if api_version.is_empty() || !api_version.bytes().all(|b| b.is_ascii_graphic()) {
            return Err(Error::lacking("API version"));
        }
        Ok(Self {
            version: text("about.version"),
            instance_uuid: text("about.instanceUuid").to_ascii_lowercase(),
            is_vcenter: text("about.apiType") == "VirtualCenter",
            root_folder: object("rootFolder")?,
            api_version,
            session_manager: object("sessionManager")?,
            property_collector: object("propertyCollector")?,
            search_index: object("searchIndex")?,
            task_manager: object("taskManager")?,
            view_manager: object("viewManager")?,
            event_manager: content.reference_at("eventManager"),
            crypto_manager: content.reference_at("cryptoManager"),
            authorization_manager: content.reference_at("authorizationManager"),
        })
    }
}

/// The start of a request: the method, and the object that it is called on.
pub(crate) fn method(name: &str, this: &ObjectRef) -> Element {
    Element::new(name).reference("_this", this)
}

impl Client {
    pub async fn service_content(&self) -> Result<ServiceContent, Error> {
        let this = ObjectRef::new("ServiceInstance", "ServiceInstance");
        let service = Service::Vim { api_version: FIRST_API_VERSION };
        let options = CallOptions { service, cookies: None, held_for: Duration::ZERO };
        let reply = self.call(method("RetrieveServiceContent", &this), options).await?;
        ServiceContent::parse(reply.body.at("returnval").ok_or_else(|| Error::lacking("content"))?)
    }

    /// A refused user name or password is the fault `InvalidLogin`.
    pub async fn login(
        &self,
        content: ServiceContent,
        username: &str,
        password: &SecretString,
    ) -> Result<Session, Error> {
        let concealed = self.secrets.add_password(password.expose_secret());
        let request = method("Login", &content.session_manager)
            .field("userName", username)
            .field("password", password.expose_secret())
            .field("locale", "en_US");
        let service = Service::Vim { api_version: &content.api_version };
        let options = CallOptions { service, cookies: None, held_for: Duration::ZERO };
        let reply = self.call(request, options).await?;
        let cookies = reply.cookies.ok_or_else(|| Error::lacking("session cookie"))?;
        let key = reply.body.text_at("returnval.key").unwrap_or_default().to_owned();
        let _concealed =
            [concealed, self.secrets.add_data(cookies.session_id().map(str::as_bytes))];
        Ok(Session {
            client: self.clone(),
            content,
            policy_cookies: Mutex::new(cookies.clone()),
            cookies,
            key,
            policy_service: OnceCell::new(),
            _concealed,
        })
    }
}

/// One login. It speaks the server's own API version, so that devices which are
/// read and sent back lose no field.
pub struct Session {
    client: Client,
    content: ServiceContent,
    cookies: SessionCookies,
    /// The storage policy service sets its own. Without them, each call would open another session there.
    policy_cookies: Mutex<SessionCookies>,
    /// How vCenter lists the session. Unlike the cookie, it opens nothing.
    pub(crate) key: String,
    pub(crate) policy_service: OnceCell<PolicyService>,
    /// The password and the cookie.
    _concealed: [Concealed; 2],
}

impl Session {
    pub fn content(&self) -> &ServiceContent {
        &self.content
    }

    /// Masks these values, whole or in part, in every fault that comes while the result lives.
    pub fn conceal<'a>(&self, values: impl IntoIterator<Item = &'a [u8]>) -> Concealed {
        self.client.secrets.add_data(values)
    }

    /// A picture of a running VM's console, as PNG.
    pub async fn capture_screen(&self, vm: &ObjectRef) -> Result<Vec<u8>, Error> {
        let mut url = self.client.address.beside(["screen"]);
        url.query_pairs_mut().append_pair("id", &vm.id);
        let fetch = async {
            let request =
                self.client.request(Method::GET, url).header(COOKIE, self.cookies.header());
            let (response, mut memory) = self.client.send(request).await?;
            match response.status() {
                StatusCode::OK => reply::read(response, &mut memory).await,
                other => Err(Error::NoAnswer(format!("HTTP {other}"))),
            }
        };
        self.client.observed("GET /screen", fetch).await
    }

    /// Ends the session, with its views and filters. Its tasks run on.
    pub async fn logout(&self) -> Result<(), Error> {
        self.call(method("Logout", &self.content.session_manager)).await.map(drop)
    }

    pub(crate) async fn call(&self, request: Element) -> Result<Element, Error> {
        Ok(self.call_held(request, Duration::ZERO).await?.body)
    }

    pub(crate) async fn call_held(
        &self,
        request: Element,
        held_for: Duration,
    ) -> Result<SoapReply, Error> {
        let service = Service::Vim { api_version: &self.content.api_version };
        let options = CallOptions { service, cookies: Some(&self.cookies), held_for };
        self.client.call(request, options).await
    }

    pub(crate) async fn call_policy_service(&self, request: Element) -> Result<Element, Error> {
        let service = Service::StoragePolicy { session_id: self.cookies.session_id() };
        let cookies = self.policy_cookies.lock().clone();
        let options = CallOptions { service, cookies: Some(&cookies), held_for: Duration::ZERO };
        match self.client.call(request, options).await {
            Ok(reply) => {
                reply
                    .cookies
                    .into_iter()
                    .for_each(|newer| self.policy_cookies.lock().update(newer));
                Ok(reply.body)
            }
            // That session may have expired by itself.
            Err(error) => {
                *self.policy_cookies.lock() = self.cookies.clone();
                Err(error)
            }
        }
    }

    /// Calls a method that returns one object, such as a task.
    pub(crate) async fn call_for_object(&self, request: Element) -> Result<ObjectRef, Error> {
        self.call(request).await?.reference_at("returnval").ok_or_else(|| Error::lacking("result"))
    }
}
