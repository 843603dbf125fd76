package sim

import (
	"maps"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// collectors works around three defects of the simulator's property collector
// that vCenter does not have, and that would make scenarios fail by chance.
type collectors struct {
	vcenter *VCenter

	mutex sync.Mutex
	// filters maps each filter that is being waited on to its session's key.
	filters map[*simulator.PropertyFilter]string
}

func (c *collectors) onCall(ctx *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	switch call.Name {
	case "CreateFilter", "CancelWaitForUpdates":
		c.separate(ctx, call)
	case "WaitForUpdatesEx":
		c.separate(ctx, call)
		c.unhookFilters(ctx, call.This)
	case "Logout":
		c.forget(ctx.Session.Key)
	}
	return nil
}

// separate gives a session a default collector of its own. They all have one
// reference, under which only the latest to wait would hear of changes.
func (c *collectors) separate(ctx *simulator.Context, call *simulator.Method) {
	if call.This != c.vcenter.Client.ServiceContent.PropertyCollector {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	call.This.Value = "session[" + ctx.Session.Key + "]default"
	if ctx.Session.Get(call.This) == nil {
		own := &simulator.PropertyCollector{}
		own.Self = call.This
		ctx.Session.Put(own)
	}
}

// unhookFilters stops filters from hearing that their root has changed. They
// would lock themselves while the root is locked, and the collector takes the
// two in the other order: a deadlock. New objects are found without it.
func (c *collectors) unhookFilters(ctx *simulator.Context, reference types.ManagedObjectReference) {
	collector, exists := ctx.Session.Get(reference).(*simulator.PropertyCollector)
	if !exists {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, reference := range collector.Filter {
		if filter, exists := ctx.Session.Get(reference).(*simulator.PropertyFilter); exists {
			ctx.Map.RemoveHandler(filter)
			if len(filter.Spec.ObjectSet) > 0 && len(filter.Spec.ObjectSet[0].SelectSet) > 0 {
				c.filters[filter] = ctx.Session.Key
			}
		}
	}
}

// onUpdate reports everything again after a clone, because the simulator
// announces a new VM first and fills parts of it in without a word.
func (c *collectors) onUpdate(ctx *simulator.Context, object types.ManagedObjectReference, changes []types.PropertyChange) {
	if len(changes) == 0 || changes[0].Name != "info.completeTime" {
		return
	}
	if task, isTask := ctx.Map.Get(object).(*simulator.Task); isTask && task.Info.Name == "CloneVm" {
		go c.vcenter.Resend()
	}
}

func (c *collectors) forget(session string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.filters, func(_ *simulator.PropertyFilter, owner string) bool { return owner == session })
}

// Resend makes every watched object enter its filter again. The caller must hold no object's lock.
func (v *VCenter) Resend() {
	v.collectors.mutex.Lock()
	filters := maps.Clone(v.collectors.filters)
	v.collectors.mutex.Unlock()
	for filter := range filters {
		root := &mo.ContainerView{}
		root.Self = filter.Spec.ObjectSet[0].Obj
		filter.UpdateObject(v.Context(), root, nil)
		v.Context().Update(root, nil) // wakes the collector
	}
}
