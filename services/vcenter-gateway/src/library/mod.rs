//! Content Libraries. A VM always comes from a clone, so an item must lead to a template in the
//! inventory: a VM template has one behind it, and an OVF item is imported as one.

mod import;
mod imports;
mod item;
mod progress;

use std::{
    collections::HashMap,
    hash::Hash,
    sync::Arc,
    time::{Duration, Instant},
};

pub use import::Order;
pub use imports::{delete_import, list_imports};
use item::Item;
pub use item::OvfItem;
use mooring_proto::v1::{Placement, Problem};
use mooring_syntax::LibraryItem;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    connection::Connection,
    locator::Locators,
    problem::{invalid, shutting_down},
    request::check_text,
};

/// A burst of clones shares one answer about an item.
const ANSWER_LIFE: Duration = Duration::from_secs(2);

pub enum Source {
    /// A locator, or an instance UUID.
    Vm(String),
    Unimported(OvfItem),
}

pub struct Libraries {
    /// By connection and name.
    items: Turns<(String, LibraryItem), Result<Item, Problem>>,
    /// By vCenter and item id: how the last import failed, and for which connection and folder.
    imports: Turns<[String; 2], ([String; 2], Problem)>,
    stop: CancellationToken,
}

type Last<Outcome> = Option<(Instant, Outcome)>;

/// Lets one caller at a time work on each key, and tells it how the one before fared.
struct Turns<Key, Outcome>(parking_lot::Mutex<HashMap<Key, Arc<Mutex<Last<Outcome>>>>>);

impl<Key: Eq + Hash, Outcome> Turns<Key, Outcome> {
    fn new() -> Self {
        Self(Default::default())
    }

    async fn take(&self, key: Key) -> OwnedMutexGuard<Last<Outcome>> {
        let turn = {
            let mut turns = self.0.lock();
            let is_recent = |last: &Last<Outcome>| {
                last.as_ref().is_some_and(|(at, _)| at.elapsed() < ANSWER_LIFE)
            };
            turns.retain(|_, turn| {
                Arc::strong_count(turn) > 1 || turn.try_lock().is_ok_and(|last| is_recent(&last))
            });
            turns.entry(key).or_default().clone()
        };
        turn.lock_owned().await
    }
}

impl Libraries {
    pub fn new(stop: CancellationToken) -> Self {
        Self { items: Turns::new(), imports: Turns::new(), stop }
    }

    /// What a request's `template` leads to, for a clone into this place.
    pub async fn source(
        &self,
        connection: &Arc<Connection>,
        template: &str,
        placement: Option<&Placement>,
    ) -> Result<Source, Problem> {
        let Some(name) = LibraryItem::parse(template) else {
            return Ok(Source::Vm(template.to_owned()));
        };
        check_text("template", template)?;
        let name = name.map_err(|why| invalid("template", why).with("value", template))?;
        let vm = match self.item(connection, name).await? {
            Item::Template(id) => id,
            Item::Ovf(item) => {
                let folder = connection.with_inventory(None, |inventory, _| {
                    let folder = |at: &Placement| {
                        Locators::new(inventory, "", &at.datacenter).folder("", &at.folder).ok()
                    };
                    Ok(placement.and_then(folder).map(|folder| folder.id.clone()))
                });
                match imports::usable(connection, &item, folder.await?.as_deref()).await? {
                    Some(import) => import.to_string(),
                    None => return Ok(Source::Unimported(item)),
                }
            }
        };
        Ok(Source::Vm(format!("VirtualMachine:{vm}")))
    }

    async fn item(&self, connection: &Arc<Connection>, name: LibraryItem) -> Result<Item, Problem> {
        let mut last = self.items.take((connection.name.clone(), name.clone())).await;
        if let Some((_, answer)) = last.as_ref().filter(|(at, _)| at.elapsed() < ANSWER_LIFE) {
            return answer.clone();
        }
        let answer = item::find(connection, name).await;
        *last = Some((Instant::now(), answer.clone()));
        answer
    }

    /// Returns once the item has a template. An import that has begun outlasts its caller, and all
    /// who waited for it share its failure.
    pub async fn import(&self, connection: &Arc<Connection>, order: Order) -> Result<(), Problem> {
        let (asked_at, asker) =
            (Instant::now(), [connection.name.clone(), order.folder.id.clone()]);
        let name = (connection.name.clone(), order.item.name.clone());
        let mut last = self.imports.take([order.vcenter.clone(), order.item.info.id.clone()]).await;
        if let Some((_, (_, problem))) =
            last.as_ref().filter(|(at, (whose, _))| *at > asked_at && *whose == asker)
        {
            return Err(problem.clone());
        }
        let connection = connection.acquire();
        let import = async move {
            let result = import::run(&connection, order).await;
            *last = result.clone().err().map(|problem| (Instant::now(), (asker, problem)));
            result
        };
        let import =
            tokio::spawn(self.stop.clone().run_until_cancelled_owned(import).in_current_span());
        import.await.ok().flatten().unwrap_or_else(|| Err(shutting_down()))?;
        // To fetch an item can change its version.
        self.items
            .take(name)
            .await
            .take_if(|(_, item)| matches!(item, Ok(Item::Ovf(item)) if !item.info.cached));
        Ok(())
    }
}
