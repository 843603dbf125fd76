//! Runs the simulation's events, and with them the real reconciles, caches and triggers.

use std::{
    collections::BTreeMap,
    pin::Pin,
    sync::{Arc, LazyLock},
    task::{self, Poll, Waker},
};

use cluster_api_reconciler::{
    controllers::Controllers,
    runtime::{
        context::Context, metrics::Metrics, queue::ReconcileResult, settings::Settings,
        triggers::Triggers, world::Access,
    },
    state::{Cache, Cached, Controller, Key},
};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::api::ObjectMeta;
use mooring_api::stored::left::Left;
use mooring_proto::v1::watch_virtual_machines_response::Event as GatewayEvent;
use parking_lot::{Mutex, MutexGuard};

use super::{Reconcile, Work, world::Simulated};
use crate::{
    event_queue::{Millis, SECOND, Side, SimEvent, Stimulus},
    journal::note,
    model::{DRILL, Kind, Model, WatchEvent, is_drills, with_kind},
};

pub(super) static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

type ReconcileFuture = Pin<Box<dyn Future<Output = ReconcileResult>>>;

pub struct Driver {
    model: Arc<Mutex<Model>>,
    /// By [`Side`].
    reconcilers: [Option<Reconciler>; 2],
}

struct Reconciler {
    model: Arc<Mutex<Model>>,
    side: Side,
    context: Arc<Context<Simulated>>,
    controllers: Arc<Controllers>,
    running: BTreeMap<Work, (Reconcile, ReconcileFuture)>,
}

impl Driver {
    pub fn new(mut model: Model) -> Self {
        model.events.after(0, SimEvent::ReconcilerStarts(Side::Production));
        Self { model: Arc::new(Mutex::new(model)), reconcilers: [None, None] }
    }

    /// The guard must be dropped before the `Context` is used, since that calls the model.
    pub fn model(&self) -> MutexGuard<'_, Model> {
        self.model.lock()
    }

    /// Makes the next thing happen. Returns false if nothing is due by the limit.
    pub fn step(&mut self, limit: impl FnOnce(&Model) -> Millis) -> bool {
        let mut model = self.model.lock();
        let limit = limit(&model);
        let Some(event) = model.events.next_until(limit) else { return false };
        match event {
            SimEvent::Fault => model.next_fault(),
            SimEvent::Mend(mend) => model.mend(mend),
            SimEvent::Tick => model.tick(),
            SimEvent::TaskEnds(task) => model.end_task(task),
            SimEvent::GuestBoots(vm) => model.finish_boot(vm),
            SimEvent::LeaseEnds => model.advance_operations(),
            SimEvent::CollectorIdle => model.collector_idle(),
            SimEvent::KindRestored(kind) => model.restore_kind(kind),
            SimEvent::ReconcilerStarts(side) => {
                model.turn_to(side);
                drop(model);
                self.reconcilers[side as usize] = Some(Reconciler::start(&self.model, side));
                self.model().turn_to(Side::Production);
            }
            SimEvent::Reconciler(side, stimulus) => {
                model.turn_to(side);
                let is_running = model.process.running;
                drop(model);
                if let Some(reconciler) =
                    self.reconcilers[side as usize].as_mut().filter(|_| is_running)
                {
                    reconciler.react(stimulus);
                }
                self.model().turn_to(Side::Production);
            }
        }
        true
    }

    /// Enqueues every object for every controller that it could be a key of.
    pub fn enqueue_everything(&mut self) {
        fn keys<K: Cached>(cache: &Cache<K>) -> Vec<Key> {
            cache.all().iter().map(|object| Key::of(&**object)).collect()
        }
        let Some(production) = &self.reconcilers[Side::Production as usize] else { return };
        let objects = &production.context.objects;
        for &controller in Controller::ALL {
            let keys = match controller {
                Controller::Cluster | Controller::OrphanVms | Controller::Modules => {
                    keys(&objects.vsphere_clusters)
                }
                Controller::Machine => keys(&objects.vsphere_machines),
                Controller::Vm | Controller::Claims => keys(&objects.vms),
                Controller::Repair => keys(&objects.clusters),
                Controller::Identity => keys(&objects.identities),
                Controller::Zone => keys(&objects.zones),
                Controller::RemediationTemplate => keys(&objects.remediation_templates),
                Controller::MachineTemplate => keys(&objects.templates),
                Controller::LeftVms => objects.left.keys_where(|_| true),
            };
            keys.into_iter().for_each(|key| self.model().enqueue((controller, key), 0));
        }
    }
}

impl Reconciler {
    fn start(shared: &Arc<Mutex<Model>>, side: Side) -> Self {
        let context =
            Arc::new(Context::new(Simulated(shared.clone()), SETTINGS.clone(), Metrics::default()));
        let mut model = shared.lock();
        note!(model, "reconciler: starts, for {side:?}");
        model.events.cancel(|event| matches!(event, SimEvent::Reconciler(its, _) if *its == side));
        model.process = super::Process { running: true, ..Default::default() };
        let uid = Some(format!("{side:?}-{}", model.api.installation));
        drop(model);
        let metadata =
            ObjectMeta { name: Some("kube-system".into()), uid, ..ObjectMeta::default() };
        context.objects.namespaces.watched(Namespace { metadata, ..Namespace::default() });
        let new = Self {
            model: shared.clone(),
            side,
            context,
            controllers: Arc::default(),
            running: BTreeMap::new(),
        };
        Kind::ALL.into_iter().for_each(|kind| with_kind!(if watched kind, new.relist()));
        new.list_records();
        new
    }

    /// Only the reconcilers write them, so there is nothing to watch.
    fn list_records(&self) {
        let model = self.model();
        let is_own = |stored: &&ConfigMap| {
            let is_elsewhere = model.drill.is_elsewhere
                && Left::of(stored).is_ok_and(|left| left.namespace == DRILL);
            is_elsewhere == (self.side == Side::Elsewhere)
        };
        let records: Vec<_> = model.api.left.values().filter(is_own).cloned().collect();
        drop(model);
        self.context.left_records_listed(&records);
    }

    fn model(&self) -> MutexGuard<'_, Model> {
        self.model.lock()
    }

    fn react(&mut self, stimulus: Stimulus) {
        match stimulus {
            Stimulus::ReconcilesDue(controller) => loop {
                let Some(key) = self.model().start_due(controller) else { break };
                self.begin((controller, key));
            },
            Stimulus::ReconcileResumes(work) => {
                let mut model = self.model();
                if self.side == Side::Production {
                    model.spring_traps();
                }
                let survived = model.process.running;
                drop(model);
                if survived {
                    self.poll(work);
                }
            }
            Stimulus::WatchDelivers(kind) => {
                let model = self.model();
                let stalled = model.now() < model.process.stalled_until[kind as usize];
                drop(model);
                if !stalled {
                    with_kind!(if watched kind, self.deliver());
                }
            }
            Stimulus::WatchRelists(kind) => with_kind!(if watched kind, self.relist()),
            Stimulus::Link => {
                let mut model = self.model();
                let access = model.connect();
                let news = model.process.access.replace(access.clone()).as_ref() != Some(&access);
                drop(model);
                // Every new stream ends its snapshot, which enqueues what a change of state does.
                if news || matches!(access, Access::Ready(_)) {
                    self.report(&GatewayEvent::SnapshotEnd(Default::default()));
                }
            }
            Stimulus::Gateway(event) => self.report(&event),
            Stimulus::AccessChanged(cluster) => self.context.access_changed(&cluster),
            Stimulus::WorkloadChanged(cluster) => self.context.workload_changed(&cluster),
            Stimulus::Probe(cluster) => {
                let changed = self.model().probe(&cluster);
                if changed {
                    self.context.workload_changed(&cluster);
                }
            }
        }
    }

    fn report(&self, event: &GatewayEvent) {
        let users = Vec::from_iter(self.model().process.attached.iter().cloned());
        self.context.gateway_reported(&users, event);
    }

    fn deliver<K: Triggers>(&self) {
        let backlog =
            std::mem::take(&mut self.model().api.store::<K>().backlogs[self.side as usize]);
        let cache = K::cache(&self.context.objects);
        for event in backlog {
            self.context.changed(match event {
                WatchEvent::Applied(object) => cache.watched(K::clone(&object)),
                WatchEvent::Deleted(object) => cache.watched_deletion(&*object),
            });
        }
    }

    fn relist<K: Triggers>(&self) {
        let mut model = self.model();
        let store = model.api.store::<K>();
        store.backlogs[self.side as usize].clear();
        let all = Vec::from_iter(store.objects.values().cloned());
        let watched = all.iter().filter(|object| model.watcher_of(&***object) == self.side);
        let objects = watched.map(|object| K::clone(object).trimmed().into()).collect();
        drop(model);
        self.context.changed(K::cache(&self.context.objects).listed(objects));
    }

    fn begin(&mut self, work: Work) {
        let mut model = self.model();

        model.journal.reconciles += 1;
        let clusters = self.context.objects.clusters.all();
        let paused =
            clusters.iter().filter(|cluster| cluster.spec.paused && !is_drills(&***cluster));
        let sites = paused.filter_map(|cluster| model.site_named(cluster.metadata.name.as_ref()?));
        let reconcile = Reconcile {
            started: model.now(),
            saw_paused: sites.map(|site| 1 << site).sum(),
            is_drills: work.1.namespace == DRILL
                || self
                    .context
                    .objects
                    .left
                    .get(&work.1)
                    .is_some_and(|left| left.namespace == DRILL),
        };
        drop(model);
        let (context, (controller, key)) = (self.context.clone(), work.clone());
        let controllers = self.controllers.clone();
        let future = async move { controllers.reconcile(&context, controller, &key).await };
        self.running.insert(work.clone(), (reconcile, Box::pin(future)));
        self.poll(work);
    }

    fn poll(&mut self, work: Work) {
        let (reconcile, future) =
            self.running.get_mut(&work).expect("only a reconcile under way resumes");
        self.model.lock().process.reconcile = *reconcile;
        let progress = future.as_mut().poll(&mut task::Context::from_waker(Waker::noop()));
        let mut model = self.model.lock();
        let Poll::Ready(result) = progress else {
            let longest = if model.random.percent(2) { 3 * SECOND } else { 20 };
            let latency = model.random.span(1, longest);
            return model.events.stimulate(latency, Stimulus::ReconcileResumes(work));
        };
        self.running.remove(&work);
        let (controller, key) = &work;
        match &result {
            Err(error) => note!(model, "reconciler: {controller:?} {} fails: {error}", key.name),
            Ok(_)
                if *controller == Controller::Vm
                    && key.namespace != DRILL
                    && self.context.vm_states.get(key).is_gone() =>
            {
                model.check_absent(&key.name, "counted as gone");
            }
            Ok(_) => {}
        }
        model.finish(work, &result);
    }
}
