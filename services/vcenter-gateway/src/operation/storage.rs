//! Where a clone's files go: storage policies, and the choice among several datastores.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use mooring_proto::v1::{ErrorReason, InventoryObject, Problem};
use mooring_vsphere::{Element, ObjectRef, ObjectUpdate, StoragePolicy, unescape_name};
use parking_lot::Mutex;
use uuid::Uuid;

use super::Halt;
use crate::{
    connection::LiveSession,
    inventory::{Inventory, Place},
    problem::{from_error, mismatch},
};

const DATASTORE_FIELD: &str = "placement.datastore";
/// vCenter is slow to show what a clone has taken, and a thin one takes it later.
const RESERVATION_LIFE: Duration = Duration::from_secs(600);
/// A refusal gives the reasons for this many datastores.
const MAX_LISTED: usize = 5;

/// The datastores that a request allows.
pub(super) enum Allowed {
    One(Datastore),
    /// Those that the pool's `owner` mounts, and with a datastore cluster only its `members`.
    Mounted {
        owner: ObjectRef,
        members: Option<Vec<String>>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Datastore {
    pub reference: ObjectRef,
    pub name: String,
    pub free_bytes: i64,
    /// Why it cannot be used.
    objection: Option<String>,
}

impl Allowed {
    /// `named` is a datastore, a datastore cluster, or nothing if the storage policy is to decide.
    pub fn by(inventory: &Inventory, named: Option<&Place>, pool: &Place) -> Result<Self, Problem> {
        if let Some(one) = named.filter(|place| !place.is_datastore_cluster()) {
            let (reference, name) = (one.reference(), one.name.clone());
            let free_bytes = one.storage().map_or(i64::MAX, |storage| storage.free);
            return Ok(Self::One(Datastore { reference, name, free_bytes, objection: None }));
        }
        let members = named.map(|cluster| {
            let inside = inventory.places().filter(|p| p.parent.as_ref() == Some(&cluster.id));
            inside.map(|place| place.id.to_string()).collect()
        });
        Ok(Self::Mounted { owner: inventory.compute_resource_of(&pool.id)?.reference(), members })
    }

    /// Those that can take a VM now and satisfy the policy: at least one.
    pub async fn usable(
        self,
        live: &LiveSession,
        locator: &str,
        policy: Option<&StoragePolicy>,
    ) -> Result<Vec<Datastore>, Halt> {
        let mut all = match self {
            Self::One(datastore) => vec![datastore],
            Self::Mounted { owner, members } => {
                let read =
                    live.session.read_listed(&owner, "datastore", ("Datastore", &["summary"]));
                let mut read = live.observe(read.await)?;
                read.retain(|one| members.as_ref().is_none_or(|ids| ids.contains(&one.object.id)));
                read.iter().filter_map(Datastore::from_read).collect()
            }
        };
        if let Some(StoragePolicy { name, id, .. }) = policy {
            object_to_incompatible(live, name, id, &mut all).await?;
        }
        if all.iter().any(|datastore| datastore.objection.is_none()) {
            all.retain(|datastore| datastore.objection.is_none());
            return Ok(all);
        }
        let reasons = all.iter().take(MAX_LISTED).map(|datastore| {
            format!("{:?} {}", datastore.name, datastore.objection.as_deref().unwrap_or_default())
        });
        let message = match reasons.collect::<Vec<_>>().join("; ").as_str() {
            "" => {
                "no datastore can take the VM: the resource pool's hosts mount none that is allowed"
                    .into()
            }
            reasons => format!("no datastore can take the VM: {reasons}"),
        };
        Err(match policy {
            Some(policy) if locator.is_empty() => mismatch("storage_policy", &policy.name, message),
            _ => mismatch(DATASTORE_FIELD, locator, message),
        }
        .into())
    }
}

impl Datastore {
    pub fn render(&self) -> InventoryObject {
        InventoryObject { reference: self.reference.id.clone(), name: self.name.clone() }
    }

    /// Refuses disks that cannot be made, and returns a warning for those that cannot fill up.
    pub fn room_for(&self, full_bytes: i64, thick_bytes: i64) -> Result<Option<String>, Problem> {
        let (name, free) = (&self.name, self.free_bytes >> 30);
        if thick_bytes > self.free_bytes {
            let message = format!(
                "the VM's thick disks need {} GiB, and the datastore {name:?} has {free} GiB free",
                thick_bytes >> 30
            );
            return Err(Problem::new(ErrorReason::DatastoreFull, message)
                .with("object", name)
                .with("field", DATASTORE_FIELD));
        }
        Ok((full_bytes > self.free_bytes).then(|| {
            format!("The VM's disks can grow to {} GiB, and the datastore {name:?} has {free} GiB free.", full_bytes >> 30)
        }))
    }

    fn from_read(read: &ObjectUpdate) -> Option<Self> {
        let summary = read.value("summary")?;
        let objection = if !summary.at("accessible").is_some_and(Element::is_true) {
            Some("is not accessible")
        } else if summary.text_at("maintenanceMode").is_some_and(|mode| mode != "normal") {
            Some("is in maintenance")
        } else {
            None
        };
        Some(Self {
            reference: read.object.clone(),
            name: unescape_name(summary.text_at("name").unwrap_or_default()),
            free_bytes: summary.value_at("freeSpace").unwrap_or(0),
            objection: objection.map(str::to_owned),
        })
    }
}

async fn object_to_incompatible(
    live: &LiveSession,
    policy_name: &str,
    policy_id: &str,
    datastores: &mut [Datastore],
) -> Result<(), Problem> {
    let mut open: Vec<_> = datastores.iter_mut().filter(|d| d.objection.is_none()).collect();
    let references: Vec<_> = open.iter().map(|datastore| datastore.reference.clone()).collect();
    // With none given, vCenter would judge every datastore that it has.
    if references.is_empty() {
        return Ok(());
    }
    let verdicts = live.session.check_storage_policy(policy_id, &references).await;
    let verdicts = verdicts.map_err(|error| from_error(&error).with("field", "storage_policy"))?;
    for datastore in &mut open {
        let why = match verdicts.iter().find(|(id, _)| *id == datastore.reference.id) {
            Some((_, None)) => continue,
            Some((_, Some(fault))) => format!(" ({fault})"),
            None => String::new(),
        };
        datastore.objection =
            Some(format!("does not satisfy the storage policy {policy_name:?}{why}"));
    }
    Ok(())
}

/// The policy with this name, unless the name is empty.
pub async fn find_policy(
    live: &LiveSession,
    field: &str,
    name: &str,
) -> Result<Option<StoragePolicy>, Problem> {
    if name.is_empty() {
        return Ok(None);
    }
    // Not passed to `observe`: this service's trouble is no reason to rebuild the inventory.
    let policies = live.session.storage_policies().await;
    let mut policies = policies.map_err(|error| from_error(&error).with("field", field))?;
    policies.retain(|policy| policy.name.trim() == name.trim());
    let problem = match policies.as_slice() {
        [one] => return Ok(Some(one.clone())),
        // Not `LOCATOR_NOT_FOUND`: no watch tells a caller when a policy appears.
        [] => {
            let message = format!("the vCenter account sees no storage policy {name:?}");
            Problem::new(ErrorReason::StoragePolicyNotFound, message)
        }
        _ => {
            let message = format!("several storage policies are named {name:?}");
            Problem::new(ErrorReason::PlacementMismatch, message)
        }
    };
    Err(problem.with("field", field).with("value", name))
}

/// The space that this replica's recent clones have been promised.
#[derive(Default)]
pub(super) struct Reservations(Mutex<HashMap<Uuid, Reservation>>);

struct Reservation {
    vcenter: String,
    datastore: String,
    bytes: i64,
    made: Instant,
}

/// A clone that wants a datastore.
pub(super) struct SpaceRequest<'a> {
    pub vcenter: &'a str,
    pub instance: Uuid,
    pub bytes: i64,
    /// Whether it only asks what would be chosen.
    pub is_trial: bool,
}

impl Reservations {
    /// Deals a burst of clones out in proportion to free space. A datastore that seems too
    /// small comes last, but is not refused: thin and linked clones need far less than `bytes`.
    pub fn choose(
        &self,
        usable: Vec<Datastore>,
        by: &SpaceRequest,
        now: Instant,
    ) -> Option<Datastore> {
        let mut reservations = self.0.lock();
        reservations.retain(|_, reservation| now - reservation.made < RESERVATION_LIFE);
        let merit = |datastore: &Datastore| {
            let others = reservations.iter().filter(|(instance, reservation)| {
                **instance != by.instance
                    && reservation.vcenter == by.vcenter
                    && reservation.datastore == datastore.reference.id
            });
            let (count, reserved) = others.fold((0, 0i64), |(n, sum), (_, reservation)| {
                (n + 1, sum.saturating_add(reservation.bytes))
            });
            let fits = datastore.free_bytes.saturating_sub(reserved) >= by.bytes;
            (fits, datastore.free_bytes / (count + 1))
        };
        let chosen = usable.into_iter().max_by_key(merit)?;
        if !by.is_trial {
            let (vcenter, datastore) = (by.vcenter.to_owned(), chosen.reference.id.clone());
            reservations.insert(
                by.instance,
                Reservation { vcenter, datastore, bytes: by.bytes, made: now },
            );
        }
        Some(chosen)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn datastores(free: &[i64]) -> Vec<Datastore> {
        let one = |(index, &free_bytes): (usize, &i64)| Datastore {
            reference: ObjectRef::new("Datastore", &index.to_string()),
            name: index.to_string(),
            free_bytes,
            objection: None,
        };
        free.iter().enumerate().map(one).collect()
    }

    fn wanted_space(number: usize, bytes: i64) -> SpaceRequest<'static> {
        SpaceRequest {
            vcenter: "v",
            instance: Uuid::from_u128(number as u128),
            bytes,
            is_trial: false,
        }
    }

    /// How many of a burst of clones each datastore gets.
    fn deal(free: &[i64], clones: usize, bytes: i64) -> Vec<i64> {
        let (reservations, now, mut dealt) =
            (Reservations::default(), Instant::now(), vec![0; free.len()]);
        for number in 0..clones {
            let chosen =
                reservations.choose(datastores(free), &wanted_space(number, bytes), now).unwrap();
            dealt[chosen.name.parse::<usize>().unwrap()] += 1;
        }
        dealt
    }

    #[test]
    fn a_burst_is_dealt_in_proportion_to_free_space() {
        assert_eq!(deal(&[1000, 3000], 1, 10), [0, 1]);
        assert_eq!(deal(&[1000, 3000, 2000], 12, 10), [2, 6, 4]);
        assert_eq!(deal(&[10, 20], 3, 100), [1, 2], "thin clones may yet fit");
    }

    #[test]
    fn trials_repeats_and_old_clones_claim_nothing() {
        let (reservations, now) = (Reservations::default(), Instant::now());
        let choose = |by: &SpaceRequest, at| {
            reservations.choose(datastores(&[100, 110]), by, at).unwrap().name
        };
        assert_eq!(choose(&SpaceRequest { is_trial: true, ..wanted_space(0, 1) }, now), "1");
        assert_eq!(choose(&wanted_space(1, 1), now), "1");
        assert_eq!(choose(&wanted_space(1, 1), now), "1");
        assert_eq!(choose(&wanted_space(2, 1), now), "0");
        assert_eq!(choose(&wanted_space(3, 1), now), "1");
        assert_eq!(choose(&wanted_space(4, 1), now + RESERVATION_LIFE), "1");
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn no_datastore_is_overfilled_while_another_has_room(
            free in prop::collection::vec(0..500i64, 1..6),
            bytes in 10..100i64,
        ) {
            let room: Vec<_> = free.iter().map(|free| free / bytes).collect();
            prop_assert_eq!(deal(&free, room.iter().sum::<i64>() as usize, bytes), room);
        }
    }
}
