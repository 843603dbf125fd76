//! The latest read of a template. It serves the clone that it was made to check, and the others of
//! a burst. A clone that comes alone gets a new one, so that it shows an edit of a moment ago.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mooring_vsphere::ObjectUpdate;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::inventory::Vm;

const MAX_AGE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct TemplateRead(Mutex<Option<Latest>>);

struct Latest {
    /// As the inventory had it. Any change that the watch reports replaces it there.
    template: Arc<Vm>,
    clone: Uuid,
    read: Arc<ObjectUpdate>,
    began: Instant,
}

impl TemplateRead {
    pub fn reuse(
        &self,
        template: &Arc<Vm>,
        clone: Uuid,
        in_burst: bool,
        now: Instant,
    ) -> Option<Arc<ObjectUpdate>> {
        let mut latest = self.0.lock();
        latest.take_if(|it| now - it.began >= MAX_AGE);
        let it = latest.as_ref()?;
        (Arc::ptr_eq(&it.template, template) && (in_burst || it.clone == clone))
            .then(|| it.read.clone())
    }

    pub fn remember(
        &self,
        template: &Arc<Vm>,
        clone: Uuid,
        read: &Arc<ObjectUpdate>,
        began: Instant,
    ) {
        *self.0.lock() =
            Some(Latest { template: template.clone(), clone, read: read.clone(), began });
    }
}

#[cfg(test)]
mod tests {
    use mooring_vsphere::{ObjectRef, UpdateKind};

    use super::*;

    #[test]
    fn a_read_serves_its_own_clone_and_a_burst_until_it_is_old_or_the_template_changes() {
        let (latest, now) = (TemplateRead::default(), Instant::now());
        let [template, edited] = [(); 2].map(|()| Arc::new(Vm::blank("vm-1", now)));
        let [own, other] = [1, 2].map(Uuid::from_u128);
        let read = ObjectUpdate {
            kind: UpdateKind::Enter,
            object: ObjectRef::vm("vm-1"),
            changes: vec![],
            missing: vec![],
            memory: None,
        };
        latest.remember(&template, own, &Arc::new(read), now);

        assert!(latest.reuse(&template, own, false, now).is_some());
        assert!(latest.reuse(&template, other, true, now).is_some());
        assert!(latest.reuse(&template, other, false, now).is_none());
        assert!(latest.reuse(&edited, own, true, now).is_none());
        assert!(latest.reuse(&template, own, true, now + MAX_AGE).is_none());
    }
}
