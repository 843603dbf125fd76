//! Whether the machines, and the surge of a rollout, fit their datastores and resource pools.

use std::collections::BTreeMap;

use anyhow::Result;
use cluster_api_reconciler::rules::{clone_spec, fit::Footprint};
use mooring_proto::v1::{Resource, resource::Kind};

use super::{
    pool::Pool,
    report::{Report, Verdict},
};
use crate::{gateway::Gateway, output::gib};

/// What one pool of machines asks of its places.
#[derive(Default)]
pub struct Demand {
    connection: String,
    pub datastore: Option<Resource>,
    pub resource_pool: Option<Resource>,
    /// Of one machine, as is the memory.
    pub footprint: Footprint,
    memory: i64,
    replicas: i64,
    surge: i64,
}

impl Demand {
    pub fn of(pool: &Pool, gateway: &Gateway) -> Self {
        Self {
            connection: gateway.parent.clone(),
            memory: clone_spec::memory_mib(&pool.spec).saturating_mul(1 << 20),
            replicas: pool.replicas,
            surge: pool.surge,
            ..Default::default()
        }
    }
}

/// A figure of each machine, summed.
struct Total {
    largest: i64,
    steady: i64,
    rolling: i64,
}

impl Total {
    fn of(demands: &[&Demand], each: impl Fn(&Demand) -> i64) -> Self {
        let sum = |count: fn(&Demand) -> i64| {
            demands.iter().map(|it| each(it).saturating_mul(count(it))).fold(0, i64::saturating_add)
        };
        Self {
            largest: demands.iter().map(|it| each(it)).max().unwrap_or(0),
            steady: sum(|it| it.replicas),
            rolling: sum(|it| it.replicas + it.surge),
        }
    }
}

pub async fn check(gateway: &Gateway, demands: &[Demand], report: &mut Report) -> Result<()> {
    if !report.has_failure()
        && demands.iter().any(|it| it.datastore.is_none() || it.resource_pool.is_none())
    {
        report.add(
            Verdict::Skipped,
            "capacity",
            "machines whose datastore or resource pool is not known are left out",
        )?;
    }
    for (datastore, sharers) in by_place(demands, |it| it.datastore.as_ref()) {
        match datastore.storage {
            Some(storage) => {
                let (verdict, detail) = storage_verdict(&sharers, storage.free);
                report.add(verdict, "storage", format!("{}: {detail}", datastore.display_name))?
            }
            None => report.add(
                Verdict::Skipped,
                "storage",
                format!("{} does not report its space", datastore.display_name),
            )?,
        }
    }
    for (pool, sharers) in by_place(demands, |it| it.resource_pool.as_ref()) {
        let listed =
            gateway.through(&sharers[0].connection).list_resources(Kind::ResourcePool).await;
        let memory =
            listed.map(|all| all.into_iter().find(|it| it.reference == pool.reference)?.memory);
        let (verdict, detail) = match memory {
            Ok(Some(memory)) if memory.capacity > 0 => {
                memory_verdict(&sharers, memory.capacity, memory.free)
            }
            Ok(_) => (Verdict::Skipped, "it does not report its memory".to_owned()),
            Err(error) => (Verdict::Warning, format!("its memory cannot be read: {error:#}")),
        };
        report.add(verdict, "memory", format!("{}: {detail}", pool.path))?;
    }
    Ok(())
}

fn by_place(
    demands: &[Demand],
    place: fn(&Demand) -> Option<&Resource>,
) -> Vec<(&Resource, Vec<&Demand>)> {
    let mut places = BTreeMap::new();
    for (demand, place) in demands.iter().filter_map(|it| Some((it, place(it)?))) {
        places
            .entry((&demand.connection, &place.reference))
            .or_insert((place, vec![]))
            .1
            .push(demand);
    }
    places.into_values().collect()
}

fn machines(demands: &[&Demand]) -> String {
    match demands.iter().map(|it| it.replicas).sum() {
        1 => "1 machine".to_owned(),
        count => format!("{count} machines"),
    }
}

/// Thin disks may add up to more than there is, which is a risk and no certain failure.
fn storage_verdict(demands: &[&Demand], free: i64) -> (Verdict, String) {
    let (at_once, at_most) = (
        Total::of(demands, |it| it.footprint.at_once),
        Total::of(demands, |it| it.footprint.at_most),
    );
    let figures = format!(
        "{} free; {} can grow to {}, and to {} during a rollout",
        gib(free),
        machines(demands),
        gib(at_most.steady),
        gib(at_most.rolling)
    );
    if at_most.largest > free {
        (
            Verdict::Failed,
            format!("{figures}. One machine of {} does not fit", gib(at_most.largest)),
        )
    } else if at_once.steady > free {
        (
            Verdict::Failed,
            format!("{figures}. Swap files and thick disks take {} at once", gib(at_once.steady)),
        )
    } else if at_most.steady > free {
        (Verdict::Warning, format!("{figures}. They fit only while their disks are not full"))
    } else if at_most.rolling > free {
        (Verdict::Warning, format!("{figures}. A rollout may not fit"))
    } else {
        (Verdict::Ok, figures)
    }
}

/// vSphere lends more memory than it has, so a lack of it fails nothing.
fn memory_verdict(demands: &[&Demand], capacity: i64, free: i64) -> (Verdict, String) {
    let needed = Total::of(demands, |it| it.memory);
    let figures = format!(
        "{} of {} free; {} can use {}, and {} during a rollout",
        gib(free),
        gib(capacity),
        machines(demands),
        gib(needed.steady),
        gib(needed.rolling)
    );
    if needed.rolling > free {
        (Verdict::Warning, format!("{figures}. Hosts may have to swap"))
    } else {
        (Verdict::Ok, figures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pools_that_share_a_place_are_added_up_with_their_surge() {
        let pool = |replicas| Demand {
            footprint: Footprint { at_once: 8 << 30, at_most: 30 << 30 },
            memory: 8 << 30,
            replicas,
            surge: 1,
            ..Default::default()
        };
        let both = [&pool(3), &pool(2)];
        let storage = |free: i64| storage_verdict(&both, free << 30);
        assert_eq!(storage(210), (Verdict::Ok, "210.0 GiB free; 5 machines can grow to 150.0 GiB, and to 210.0 GiB during a rollout".into()));
        for (free, verdict, end) in [
            (209, Verdict::Warning, "A rollout may not fit"),
            (149, Verdict::Warning, "are not full"),
            (39, Verdict::Failed, "take 40.0 GiB at once"),
            (29, Verdict::Failed, "30.0 GiB does not fit"),
        ] {
            assert!(
                storage(free).0 == verdict && storage(free).1.ends_with(end),
                "{:?}",
                storage(free)
            );
        }
        let memory = |capacity: i64, free: i64| memory_verdict(&both, capacity << 30, free << 30).0;
        assert_eq!([memory(64, 56), memory(64, 55)], [Verdict::Ok, Verdict::Warning]);
    }
}
