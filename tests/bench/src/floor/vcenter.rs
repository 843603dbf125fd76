//! The floor's vCenter client: it sends recorded requests, and hears of their outcome by one watch.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use mooring_lab::vcenter::{self as lab, CLUSTER_USER};
use mooring_vsphere::{
    Client, Device, Element, Error, ObjectRef, ObjectUpdate, Observer, Session, Trust,
};
use reqwest::header::{COOKIE, HeaderValue, SET_COOKIE};
use tokio::{sync::watch, time::timeout};
use tokio_util::task::AbortOnDropHandle;
use vcenter_gateway::inventory::properties::{BIOS_UUID, DEVICES, Wanted};

use crate::api::{https, send};

const VM: &str = "VirtualMachine";
/// Names the version that the lab's vCenter has by default.
const ACTION: &str = r#""urn:vim25/8.0.3.0""#;
const ADDRESS: &str = "guest.ipAddress";
/// After this, a task is read: vCenter lists only the latest ones.
const OVERDUE: Duration = Duration::from_secs(3);

pub struct VCenter {
    http: reqwest::Client,
    url: String,
    cookie: HeaderValue,
    session: Arc<Session>,
    heard: watch::Receiver<Heard>,
    follower: AbortOnDropHandle<Result<()>>,
}

#[derive(Default)]
struct Heard {
    /// The `info` of each task.
    tasks: HashMap<String, Element>,
    vms: HashMap<String, Vm>,
}

#[derive(Clone, Default)]
pub struct Vm {
    pub bios_uuid: String,
    pub mac: String,
    pub address: String,
}

impl VCenter {
    pub async fn connect(lab: &lab::VCenter) -> Result<Self> {
        let session = Arc::new(log_in(lab).await?);
        session.watch_recent_tasks().await?;
        let view = session.create_view(&[VM]).await?;
        session.watch_view(&view, &[(VM, &[BIOS_UUID, DEVICES, ADDRESS])]).await?;
        let (tell, heard) = watch::channel(Heard::default());
        let follower = AbortOnDropHandle::new(tokio::spawn(follow(session.clone(), tell)));

        // A typed session sends no raw request, so those need a login of their own.
        let (http, url) = (https(lab.trust.ca.as_bytes())?, format!("https://{}/sdk", lab.address));
        let lab::User { name, password } = CLUSTER_USER;
        let login = envelope(
            "Login",
            &format!("<userName>{name}</userName><password>{password}</password>"),
        );
        let reply = send(http.post(&url).header("SOAPAction", ACTION).body(login)).await?;
        let cookie =
            reply.headers().get(SET_COOKIE).context("the login set no cookie")?.to_str()?;
        let cookie = cookie.split(';').next().unwrap_or_default().parse()?;
        Ok(Self { http, url, cookie, session, heard, follower })
    }

    pub async fn disconnect(self) -> Result<()> {
        self.follower.abort();
        self.call(envelope("Logout", "")).await?;
        Ok(self.session.logout().await?)
    }

    /// Waits for the request's task, and returns the reference of what it made.
    pub async fn change(&self, request: String) -> Result<Option<String>> {
        let reply = Element::parse(&self.call(request).await?)?;
        let response = reply.at("Body").and_then(|body| body.children().first());
        let task =
            response.and_then(|it| it.reference_at("returnval")).context("no task was started")?;
        let info = loop {
            let ended = self
                .wait(|heard| heard.tasks.get(&task.id).filter(|info| has_ended(info)).cloned());
            if let Ok(info) = timeout(OVERDUE, ended).await {
                break info?;
            }
            if let Some(info) = self.read(&task).await?.filter(has_ended) {
                break info;
            }
        };
        match info.text_at("state") {
            Some("success") => Ok(info.reference_at("result").map(|made| made.id)),
            _ => bail!("a task failed: {:?}", info.text_at("error.localizedMessage")),
        }
    }

    pub async fn vm(&self, reference: &str, is_ready: impl Fn(&Vm) -> bool) -> Result<Vm> {
        self.wait(|heard| heard.vms.get(reference).filter(|vm| is_ready(vm)).cloned()).await
    }

    async fn wait<T>(&self, find: impl Fn(&Heard) -> Option<T>) -> Result<T> {
        let mut heard = self.heard.clone();
        loop {
            if let Some(found) = find(&heard.borrow_and_update()) {
                return Ok(found);
            }
            heard.changed().await.context("the floor's watch has ended")?;
        }
    }

    async fn read(&self, task: &ObjectRef) -> Result<Option<Element>> {
        Ok(self.session.read(task, &["info"]).await?.and_then(|read| read.value("info").cloned()))
    }

    async fn call(&self, request: String) -> Result<String> {
        let post =
            self.http.post(&self.url).header("SOAPAction", ACTION).header(COOKIE, &self.cookie);
        Ok(send(post.body(request)).await?.text().await?)
    }
}

fn has_ended(info: &Element) -> bool {
    matches!(info.text_at("state"), Some("success" | "error"))
}

/// For a method of the simulator's session manager.
fn envelope(method: &str, arguments: &str) -> String {
    let this = r#"<_this type="SessionManager">SessionManager</_this>"#;
    let body =
        format!(r#"<s:Body><{method} xmlns="urn:vim25">{this}{arguments}</{method}></s:Body>"#);
    format!(
        r#"<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">{body}</s:Envelope>"#
    )
}

async fn follow(session: Arc<Session>, tell: watch::Sender<Heard>) -> Result<()> {
    let (mut version, mut updates) = (String::new(), vec![]);
    loop {
        let Some(page) = session.wait_for_updates(&version, 30).await? else { continue };
        version = page.version;
        updates.extend(page.updates);
        // A clone's task may be on one page, and its VM's last change on the next.
        if !page.truncated {
            tell.send_modify(|heard| updates.drain(..).for_each(|update| heard.apply(&update)));
        }
    }
}

impl Heard {
    fn apply(&mut self, update: &ObjectUpdate) {
        let id = update.object.id.clone();
        if let Some(info) = update.value("info") {
            self.tasks.insert(id, info.clone());
        } else if update.object.kind == VM {
            let vm = self.vms.entry(id).or_default();
            for (field, path) in [(&mut vm.bios_uuid, BIOS_UUID), (&mut vm.address, ADDRESS)] {
                if let Some(value) = update.value(path) {
                    value.text().clone_into(field);
                }
            }
            if let Some(nic) =
                update.value(DEVICES).and_then(|all| Device::list(all).find(Device::is_nic))
            {
                nic.mac_address().clone_into(&mut vm.mac);
            }
        }
    }
}

/// Receives the properties that the gateway keeps, of every VM. The logout is not waited for.
pub async fn list_vms(lab: &lab::VCenter) -> Result<()> {
    let (session, wanted) = (log_in(lab).await?, Wanted::keyed());
    let view = session.create_view(&[VM]).await?;
    session.watch_view(&view, &[(VM, wanted.paths_of(VM))]).await?;
    let mut version = String::new();
    while let Some(page) =
        session.wait_for_updates(&version, 0).await?.filter(|page| page.truncated)
    {
        version = page.version;
    }
    tokio::spawn(async move { session.logout().await });
    Ok(())
}

async fn log_in(lab: &lab::VCenter) -> Result<Session> {
    let trust = Trust::new(Some(&lab.trust.ca), &[], false)?;
    let client = Client::new(
        lab.address.parse()?,
        &trust,
        Duration::from_secs(60),
        Arc::new(Unobserved),
        mooring_vsphere::Budget::new("replies", usize::MAX),
    )?;
    let content = client.service_content().await?;
    Ok(client.login(content, CLUSTER_USER.name, &CLUSTER_USER.password.into()).await?)
}

struct Unobserved;

impl Observer for Unobserved {
    fn operation_id(&self) -> Option<String> {
        None
    }

    fn call_ended(&self, _: &str, _: Option<&Error>, _: Duration) {}
}
