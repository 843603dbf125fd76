//! One seed's run: a fleet, a storm of faults, and then calm until everything is well.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::OnceLock,
};

use mooring_api::{stored::annotations, v1beta2::VSphereCluster};

use crate::{
    event_queue::{HOUR, MINUTE, Millis, SECOND, SimEvent},
    faults::Storm,
    journal::{Journal, note, require},
    model::{HealthCheck, Model, Site},
    random::Random,
    reconciler::Driver,
};

/// The control plane machines and workers of each cluster. Ten machines let two past a brake.
const FLEETS: [&[(usize, usize)]; 5] =
    [&[(1, 1)], &[(1, 2)], &[(3, 1)], &[(1, 1), (1, 1)], &[(3, 7)]];
const FLEET_CHOICES: [usize; 16] = [0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4];

/// Longer than any of the reconciler's timers.
const REST: Millis = HOUR + 5 * MINUTE;
const MOST_STEPS: usize = 30_000;
const MOST_REVIEWS: usize = 20;

/// Runs a seed. The outcome is the same with and without a history.
pub fn run(seed: u64, with_history: bool) -> Journal {
    let mut random = Random(seed);
    let fleet = random.pick(&FLEET_CHOICES);
    let from_nothing = random.percent(10);
    let mut model = if from_nothing { new_fleet(fleet) } else { running_fleet(fleet).clone() };
    model.journal = Journal { history: with_history.then(Vec::new), ..Journal::default() };
    model.storm = Storm::plan(&mut random);
    model.random = random;
    configure(&mut model);
    let first_fault = model.random.span(SECOND, MINUTE);
    model.events.after(first_fault, SimEvent::Fault);

    let mut driver = Driver::new(model);
    let panicked = catch_unwind(AssertUnwindSafe(|| weather(&mut driver))).is_err();
    let model = &mut *driver.model();
    require!(model, "panic", !panicked, "the reconciler or the model panicked");
    std::mem::take(&mut model.journal)
}

fn new_fleet(fleet: usize) -> Model {
    let mut model = Model::default();
    model.gateway.clone_limit = 2;
    for (name, &(control_plane, workers)) in ["a", "b"].into_iter().zip(FLEETS[fleet]) {
        model.create_cluster(name, control_plane, workers);
    }
    model
}

/// Most runs begin from a fleet that the reconciler has brought up, which is done once.
fn running_fleet(fleet: usize) -> &'static Model {
    static RUNNING: [OnceLock<Model>; FLEETS.len()] = [const { OnceLock::new() }; FLEETS.len()];
    RUNNING[fleet].get_or_init(|| {
        let mut driver = Driver::new(new_fleet(fleet));
        settle(&mut driver);
        let mut model = driver.model().clone();
        let helped = model.review();
        assert!(
            !helped && model.journal.violation.is_none(),
            "a fleet does not come up even with no faults: {:?}",
            model.journal.violation
        );
        model
    })
}

fn configure(model: &mut Model) {
    model.gateway.clone_limit = model.random.pick(&[1, 1, 20]);
    let options = [
        (annotations::REPAIR, "report", 12),
        (annotations::POWER_ON, "always", 20),
        (annotations::RELEASE_AFTER, "1m", 40),
    ];
    for site in 0..model.sites.len() {
        let name = model.sites[site].name.clone();
        model.sites[site].external_etcd = model.random.percent(40);
        for (key, value, chance) in options {
            if model.random.percent(chance) {
                note!(model, "setting: {name} has {key}={value}");
                model.edit(&name, |own: &mut VSphereCluster| annotations::set(own, key, value));
            }
        }
        if model.random.percent(45) {
            let most_unhealthy = model.random.pick(&[None, None, Some(1)]);
            let remediates = model.random.percent(50);
            model.create_health_check(site, HealthCheck { most_unhealthy, remediates });
            let own = model.api.vsphere_clusters.get(&name).unwrap_or_default();
            let is_repaired = remediates
                && most_unhealthy.is_none()
                && !annotations::has(&*own, annotations::REPAIR);
            model.sites[site].has_false_start =
                is_repaired && !model.sites[site].initialized && model.random.percent(50);
        }
        let Site { control_plane_size, workers, external_etcd, health_check, .. } =
            model.sites[site];
        note!(
            model,
            "setting: {name} has {control_plane_size} + {workers} machines, external etcd {external_etcd}, {health_check:?}"
        );
    }
}

fn weather(driver: &mut Driver) {
    advance(driver, |model| if model.is_stormy() { Millis::MAX } else { 0 });
    driver.model().end_storm();
    converge(driver);
    let mut model = driver.model();
    if model.random.percent(15) {
        (0..model.sites.len()).for_each(|site| model.delete_cluster(site));
        drop(model);
        converge(driver);
    }
}

fn converge(driver: &mut Driver) {
    for _ in 0..MOST_REVIEWS {
        settle(driver);
        driver.model().witness.at_rest = true;
        driver.enqueue_everything();
        let until = driver.model().now() + MINUTE;
        advance(driver, |_| until);
        let model = &mut *driver.model();
        model.witness.at_rest = false;
        if model.journal.violation.is_some() || !model.review() {
            return;
        }
    }
    let model = &mut *driver.model();
    require!(model, "stuck", false, "a person is still needed after {MOST_REVIEWS} rounds");
}

fn settle(driver: &mut Driver) {
    advance(driver, |model| model.last_change + REST);
}

/// Runs until nothing is due by the limit, or a check has failed.
fn advance(driver: &mut Driver, limit: impl Fn(&Model) -> Millis) {
    let limit = |model: &Model| if model.journal.violation.is_some() { 0 } else { limit(model) };
    let ended = (0..MOST_STEPS).any(|_| !driver.step(limit));
    let model = &mut *driver.model();
    require!(model, "livelock", ended, "nothing settles within {MOST_STEPS} steps");
}
