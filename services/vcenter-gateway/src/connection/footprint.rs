//! Holds an inventory to its share of the gateway's memory.

use mooring_limits::{Exhausted, Reservation};
use mooring_vsphere::ObjectUpdate;

use crate::inventory::Inventory;

/// Weighing walks the whole inventory, so it waits for news of this much, or of an eighth of it.
const LEAST_NEWS: usize = 64 << 10;

pub(super) struct Footprint {
    memory: Reservation,
    /// The most by which the inventory can have grown since it was weighed.
    news: usize,
}

impl Footprint {
    pub fn new(memory: Reservation) -> Self {
        Self { memory, news: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes()
    }

    /// Takes in that these updates have been applied.
    pub fn update(
        &mut self,
        inventory: &Inventory,
        applied: &[ObjectUpdate],
    ) -> Result<(), Exhausted> {
        self.news += applied.iter().map(ObjectUpdate::weight).sum::<usize>();
        if self.news > LEAST_NEWS.max(self.bytes() / 8) {
            self.weigh(inventory)?;
        }
        Ok(())
    }

    pub fn weigh(&mut self, inventory: &Inventory) -> Result<(), Exhausted> {
        self.news = 0;
        self.memory.resize(inventory.weight())
    }
}
