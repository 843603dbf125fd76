//! Lists a kind and then watches it, with a deadline on every step.
//!
//! A watch that hangs looks like one with no news. So the server is told to end each one soon, and
//! a silence that outlasts that is a failure. kube's watcher would hide it.

use std::{collections::VecDeque, time::Duration};

use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use kube::{
    Resource,
    api::{ListParams, WatchParams},
    client::Body,
    core::{ObjectList, Request, Status},
};
use mooring_limits::Pace;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    calls::{Buffer, Failure, Server},
    relist_delays,
};
use crate::state::Key;

const WATCH_SECONDS: u32 = 45;
const LONGEST_SILENCE: Duration = Duration::from_secs(55);
/// The memory that a page takes stays with the process.
const PAGE_SIZE: u32 = 100;
const MAX_PAGES: usize = 10_000;

pub enum News<K> {
    Page(Vec<K>),
    /// The pages so far are all that there is.
    Listed,
    Changed(K),
    Deleted(K),
    /// The server has shown that nothing was missed.
    Alive,
}

struct Follower<K> {
    server: Server,
    request: Request,
    selector: Selector,
    /// Set once the list is complete.
    version: Option<String>,
    next_page: Option<String>,
    pages: usize,
    watch: Option<(Body, Buffer)>,
    watches: Pace<Instant>,
    ready: VecDeque<News<K>>,
}

#[derive(Default)]
pub struct Selector {
    pub fields: Option<String>,
    pub labels: Option<String>,
}

/// It ends with its first failure. Any failure calls for a fresh list: after a restore of etcd,
/// our version would never come.
pub fn follow<K: Resource + DeserializeOwned + Clone>(
    server: Server,
    path: &str,
    selector: Selector,
) -> impl Stream<Item = Result<News<K>, Failure>> + use<K> {
    let follower = Follower {
        server,
        request: Request::new(path),
        selector,
        version: None,
        next_page: None,
        pages: 0,
        watch: None,
        watches: Pace::new(3, Duration::from_secs(5)),
        ready: VecDeque::new(),
    };
    stream::try_unfold(follower, |mut follower| async move {
        Ok(Some((follower.next().await?, follower)))
    })
}

/// Each version of one object in the management cluster, or that there is none, for ever.
pub fn follow_one<K>(
    client: kube::Client,
    key: &Key,
) -> impl Stream<Item = Result<Option<K>, Failure>> + use<K>
where
    K: Resource<DynamicType = ()> + DeserializeOwned + Clone + Send + 'static,
{
    let (path, fields) =
        (K::url_path(&(), Some(&key.namespace)), format!("metadata.name={}", key.name));
    let start = move || {
        follow::<K>(
            Server::management_in_turn(client.clone()),
            &path,
            Selector { fields: Some(fields.clone()), labels: None },
        )
        .boxed()
    };
    stream::unfold(
        (start(), start, relist_delays(), Duration::ZERO),
        |(mut news, start, mut delays, rest)| async move {
            sleep(rest).await;
            let mut listed = None;
            let version = loop {
                match news.next().await? {
                    Ok(News::Page(page)) => listed = listed.or(page.into_iter().next()),
                    Ok(News::Listed) => break listed,
                    Ok(News::Changed(object)) => break Some(object),
                    Ok(News::Deleted(_)) => break None,
                    Ok(News::Alive) => delays = relist_delays(),
                    Err(failure) => {
                        let rest = delays.next().max(failure.retry_after).unwrap_or_default();
                        return Some((Err(failure), (start(), start, delays, rest)));
                    }
                }
            };
            Some((Ok(version), (news, start, delays, Duration::ZERO)))
        },
    )
}

impl<K: Resource + DeserializeOwned + Clone> Follower<K> {
    async fn next(&mut self) -> Result<News<K>, Failure> {
        loop {
            if let Some(news) = self.ready.pop_front() {
                return Ok(news);
            }
            match self.version.clone() {
                None => self.list().await?,
                Some(version) => timeout(LONGEST_SILENCE, self.watch(&version))
                    .await
                    .map_err(|_| Failure::silence("its watch has gone silent"))??,
            }
        }
    }

    async fn list(&mut self) -> Result<(), Failure> {
        self.pages += 1;
        if self.pages > MAX_PAGES {
            return Err(Failure::unusable(format!("its list has more than {MAX_PAGES} pages")));
        }
        let params = ListParams {
            field_selector: self.selector.fields.clone(),
            label_selector: self.selector.labels.clone(),
            limit: Some(PAGE_SIZE),
            continue_token: self.next_page.take(),
            ..ListParams::default()
        };
        let page: ObjectList<K> = self.server.call(self.request.list(&params)?).await?;
        self.ready.push_back(News::Page(page.items));
        self.next_page = page.metadata.continue_.filter(|token| !token.is_empty());
        if self.next_page.is_none() {
            self.version = Some(page.metadata.resource_version.unwrap_or_default());
            self.ready.push_back(News::Listed);
        }
        Ok(())
    }

    /// Reads until there is news.
    async fn watch(&mut self, version: &str) -> Result<(), Failure> {
        let (mut body, mut buffer) = match self.watch.take() {
            Some(open) => open,
            None => {
                sleep_until(self.watches.book(Instant::now())).await;
                let params = WatchParams {
                    field_selector: self.selector.fields.clone(),
                    label_selector: self.selector.labels.clone(),
                    ..WatchParams::default().timeout(WATCH_SECONDS)
                };
                let open = self.server.open(self.request.watch(&params, version)?);
                (self.server.in_time(open).await?, self.server.buffer())
            }
        };
        while self.ready.is_empty() {
            let known = buffer.bytes.len();
            if !buffer.fill(&mut body).await? {
                self.ready.push_back(News::Alive);
                return Ok(());
            }
            if let Some(end) = buffer.bytes[known..].iter().rposition(|&byte| byte == b'\n') {
                let lines = buffer.bytes[..known + end].split(|&byte| byte == b'\n');
                lines.filter(|line| !line.is_empty()).try_for_each(|line| self.take_in(line))?;
                buffer.consume(known + end + 1)?;
            }
        }
        self.watch = Some((body, buffer));
        Ok(())
    }

    fn take_in(&mut self, line: &[u8]) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Event<'a> {
            #[serde(rename = "type")]
            kind: Kind,
            #[serde(borrow)]
            object: &'a RawValue,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "UPPERCASE")]
        enum Kind {
            Added,
            Modified,
            Deleted,
            Bookmark,
            Error,
        }

        let Event { kind, object } = serde_json::from_slice(line)?;
        let news: fn(K) -> News<K> = match kind {
            Kind::Added | Kind::Modified => News::Changed,
            Kind::Deleted => News::Deleted,
            Kind::Bookmark => |_| News::Alive,
            Kind::Error => {
                let status: Status = serde_json::from_str(object.get())?;
                return Err(Failure::of_status(
                    StatusCode::from_u16(status.code).unwrap_or(StatusCode::GONE),
                    &status.message,
                ));
            }
        };
        let object: K = serde_json::from_str(object.get())?;
        self.version = object.meta().resource_version.clone().or(self.version.take());
        self.ready.push_back(news(object));
        Ok(())
    }
}
