package sim

import (
	"slices"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

var viewsReference = types.ManagedObjectReference{Type: "Views", Value: "views"}

// views keeps views of the whole inventory cheap. For each new VM the simulator
// has every view search the inventory, those of ended sessions included.
type views struct {
	mo.ExtensibleManagedObject // the simulator holds only managed objects

	registry *simulator.Registry
	mutex    sync.Mutex
	open     map[string][]*rootView // by session
}

func (v *views) Reference() types.ManagedObjectReference { return viewsReference }

func (v *views) onCall(ctx *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	switch call.Name {
	case "CreateContainerView":
		call.This = viewsReference
	case "Logout":
		v.endSession(ctx.Session.Key)
	}
	return nil
}

// CreateContainerView is found by the simulator through reflection.
func (v *views) CreateContainerView(ctx *simulator.Context, call *types.CreateContainerView) soap.HasFault {
	reply := ctx.Map.ViewManager().CreateContainerView(ctx, call)
	root, isFolder := ctx.Map.Get(call.Container).(*simulator.Folder)
	if reply.Fault() == nil && isFolder && root.Parent == nil && call.Recursive && slices.Contains(call.Type, "VirtualMachine") {
		made := reply.(*methods.CreateContainerViewBody).Res.Returnval
		view := &rootView{ctx.Session.Get(made).(*simulator.ContainerView)}
		// Having the same reference, it takes the place of the simulator's handler.
		ctx.Map.AddHandler(view)
		v.mutex.Lock()
		defer v.mutex.Unlock()
		v.open[ctx.Session.Key] = append(v.open[ctx.Session.Key], view)
	}
	return reply
}

func (v *views) endSession(session string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for _, view := range v.open[session] {
		v.registry.RemoveHandler(view)
	}
	delete(v.open, session)
}

// rootView is a view that holds every VM, and so need not look for a new one.
type rootView struct{ *simulator.ContainerView }

func (r *rootView) PutObject(ctx *simulator.Context, object mo.Reference) {
	reference, view := object.Reference(), r.ContainerView
	if reference.Type != "VirtualMachine" {
		view.PutObject(ctx, object)
		return
	}
	ctx.WithLock(view, func() {
		ctx.Update(view, []types.PropertyChange{{Name: "view", Val: append(view.View, reference)}})
	})
}
