package sim

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// WhileUnlocked lends out the lock that a task holds on its entity. Kept, it
// would stop every read of the template for as long as the clone waits.
func WhileUnlocked(ctx *simulator.Context, entity types.ManagedObjectReference, wait func()) {
	// The lock counts its holds, and this is the only way to a function that undoes one.
	release := ctx.Map.AcquireLock(ctx, entity)
	release()
	release()
	wait()
	ctx.Map.AcquireLock(ctx, entity)
}
