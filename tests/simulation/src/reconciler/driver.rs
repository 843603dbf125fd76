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
use mooring_proto::v1::watch_virtual_machines_response::Event as GatewayEvent;
use parking_lot::{Mutex, MutexGuard};

use super::{Reconcile, Work, world::Simulated};
use crate::{
    event_queue::{Millis, SECOND, SimEvent, Stimulus},
    journal::note,
    model::{Kind, Model, WatchEvent, with_kind},
};

pub(super) static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

type ReconcileFuture = Pin<Box<dyn Future<Output = ReconcileResult>>>;

pub struct Driver {
    model: Arc<Mutex<Model>>,
    context: Arc<Context<Simulated>>,
    controllers: Arc<Controllers>,
    running: BTreeMap<Work, (Reconcile, ReconcileFuture)>,
}

fn fresh_context(model: &Arc<Mutex<Model>>) -> Arc<Context<Simulated>> {
    Arc::new(Context::new(Simulated(model.clone()), SETTINGS.clone(), Metrics::default()))
}

impl Driver {
    pub fn new(mut model: Model) -> Self {
        model.events.after(0, SimEvent::ReconcilerStarts);
        let model = Arc::new(Mutex::new(model));
        Self {
            context: fresh_context(&model),
            controllers: Arc::default(),
            model,
            running: BTreeMap::new(),
        }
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
            SimEvent::QueueLeaseEnds => model.advance_operations(),
            SimEvent::CollectorIdle => model.collector_idle(),
            SimEvent::KindRestored(kind) => model.restore_kind(kind),
            SimEvent::ReconcilerStarts => {
                drop(model);
                self.start();
            }
            SimEvent::Reconciler(_) if !model.process.running => {}
            SimEvent::Reconciler(stimulus) => {
                drop(model);
                self.react(stimulus);
            }
        }
        true
    }

    /// Enqueues every object for every controller that it could be a key of.
    pub fn enqueue_everything(&mut self) {
        fn keys<K: Cached>(cache: &Cache<K>) -> Vec<Key> {
            cache.all().iter().map(|object| Key::of(&**object)).collect()
        }
        let objects = &self.context.objects;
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
                Controller::Capacity => keys(&objects.templates),
            };
            keys.into_iter().for_each(|key| self.model().enqueue((controller, key), 0));
        }
    }

    fn start(&mut self) {
        self.running.clear();
        self.context = fresh_context(&self.model);
        self.controllers = Arc::default();
        let mut model = self.model();
        note!(model, "reconciler: starts");
        model.events.cancel(|event| matches!(event, SimEvent::Reconciler(_)));
        model.process = super::Process { running: true, ..Default::default() };
        drop(model);
        Kind::ALL.into_iter().for_each(|kind| with_kind!(kind, self.relist()));
    }

    fn react(&mut self, stimulus: Stimulus) {
        match stimulus {
            Stimulus::ReconcilesDue(controller) => loop {
                let Some(key) = self.model().start_due(controller) else { break };
                self.begin((controller, key));
            },
            Stimulus::ReconcileResumes(work) => {
                let mut model = self.model();
                model.spring_traps();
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
                    with_kind!(kind, self.deliver());
                }
            }
            Stimulus::WatchRelists(kind) => with_kind!(kind, self.relist()),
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
        let backlog = std::mem::take(&mut self.model().api.store::<K>().backlog);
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
        store.backlog.clear();
        let objects =
            store.objects.values().map(|object| K::clone(object).trimmed().into()).collect();
        drop(model);
        self.context.changed(K::cache(&self.context.objects).listed(objects));
    }

    fn begin(&mut self, work: Work) {
        let mut model = self.model();

        model.journal.reconciles += 1;
        let clusters = self.context.objects.clusters.all();
        let paused = clusters.iter().filter(|cluster| cluster.spec.paused);
        let sites = paused.filter_map(|cluster| model.site_named(cluster.metadata.name.as_ref()?));
        let reconcile =
            Reconcile { started: model.now(), saw_paused: sites.map(|site| 1 << site).sum() };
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
            Ok(_) if *controller == Controller::Vm && self.context.vm_states.get(key).is_gone() => {
                model.check_absent(&key.name, "counted as gone");
            }
            Ok(_) => {}
        }
        model.finish(work, &result);
    }
}
