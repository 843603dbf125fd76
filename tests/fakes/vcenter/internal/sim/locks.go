package sim

import (
	"reflect"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// WhileUnlocked lends out the lock that a task holds on its entity. Kept, it
// would stop every read of the template for as long as the clone waits.
func WhileUnlocked(ctx *simulator.Context, entity types.ManagedObjectReference, wait func()) {
	lock, holder := lockOf(ctx.Map, entity), []reflect.Value{reflect.ValueOf(ctx)}
	lock.MethodByName("Release").Call(holder)
	wait()
	lock.MethodByName("Acquire").Call(holder)
}

// lockOf returns the lock of an entity that is locked. The registry forgets the lock of a destroyed
// entity and would make another, but a task panics unless it ends with the lock that it began with.
func lockOf(registry *simulator.Registry, entity types.ManagedObjectReference) reflect.Value {
	private := func(name string) reflect.Value {
		field := reflect.ValueOf(registry).Elem().FieldByName(name)
		return reflect.NewAt(field.Type(), field.Addr().UnsafePointer())
	}
	mutex := private("m").Interface().(*sync.Mutex)
	mutex.Lock()
	defer mutex.Unlock()
	return private("locks").Elem().MapIndex(reflect.ValueOf(entity))
}
