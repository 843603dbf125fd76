package main

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// mirror is the inventory as a client knows it from updates alone.
type mirror struct {
	*fixture
	request types.WaitForUpdatesEx
	client  *vim25.Client
	objects map[types.ManagedObjectReference]map[string]any
}

func (f *fixture) mirror(client *vim25.Client) *mirror {
	kinds := []string{"VirtualMachine", "Folder", "HostSystem"}
	all := must(view.NewManager(client).CreateContainerView(f.ctx, client.ServiceContent.RootFolder, kinds, true))
	collector := must(property.DefaultCollector(client).Create(f.ctx))
	must(collector.CreateFilter(f.ctx, types.CreateFilter{Spec: types.PropertyFilterSpec{
		ObjectSet: []types.ObjectSpec{{Obj: all.Reference(), Skip: types.NewBool(true), SelectSet: []types.BaseSelectionSpec{all.TraversalSpec()}}},
		PropSet: []types.PropertySpec{
			{Type: "VirtualMachine", PathSet: []string{
				"name", "parent", "config.uuid", "config.template", "config.hardware.numCPU", "config.hardware.device",
				`config.extraConfig["note"]`, "runtime.powerState", "guest.net",
			}},
			{Type: "Folder", PathSet: []string{"name", "parent"}},
			{Type: "HostSystem", PathSet: []string{"name", "runtime.inMaintenanceMode"}},
		},
	}}))
	request := types.WaitForUpdatesEx{This: collector.Reference(), Options: &types.WaitOptions{MaxWaitSeconds: types.NewInt32(0)}}
	return &mirror{f, request, client, map[types.ManagedObjectReference]map[string]any{}}
}

// catchUp returns the updates of one moment, over all its pages.
func (m *mirror) catchUp() (all []types.ObjectUpdate, pages int) {
	for {
		set := must(methods.WaitForUpdatesEx(m.ctx, m.client, &m.request)).Returnval
		if set == nil {
			return all, pages
		}
		m.request.Version, pages = set.Version, pages+1
		for _, filter := range set.FilterSet {
			for _, update := range filter.ObjectSet {
				m.apply(update)
				all = append(all, update)
			}
		}
		if set.Truncated == nil {
			return all, pages
		}
	}
}

func (m *mirror) apply(update types.ObjectUpdate) {
	switch update.Kind {
	case types.ObjectUpdateKindLeave:
		delete(m.objects, update.Obj)
	case types.ObjectUpdateKindEnter:
		m.objects[update.Obj] = map[string]any{}
	}
	for _, change := range update.ChangeSet {
		if m.objects[update.Obj][change.Name] = change.Val; change.Val == nil {
			delete(m.objects[update.Obj], change.Name)
		}
	}
}

// stock is what the simulator's own collector reports to a new client.
func (f *fixture) stock() map[types.ManagedObjectReference]map[string]any {
	fresh := f.mirror(f.client.Client)
	// The lab answers only the newer call, so this older one reaches the simulator's collector.
	set := must(methods.WaitForUpdates(f.ctx, f.client, &types.WaitForUpdates{This: fresh.request.This})).Returnval
	for _, update := range set.FilterSet[0].ObjectSet {
		fresh.apply(update)
	}
	must(methods.DestroyPropertyCollector(f.ctx, f.client, &types.DestroyPropertyCollector{This: fresh.request.This}))
	return fresh.objects
}

func (f *fixture) running(name string) *object.VirtualMachine {
	vm := f.clone(name)
	f.finish(vm.PowerOn(f.ctx))
	must(vm.WaitForIP(f.ctx))
	return vm
}

func TestUpdatesAddUpToWhatTheStockCollectorReports(t *testing.T) {
	f := setUp(t)
	followed := f.mirror(f.client.Client)
	host := must(find.NewFinder(f.client.Client).HostSystemList(f.ctx, "*"))[0]
	var a, b *object.VirtualMachine
	var folder *object.Folder
	for _, step := range []struct {
		name string
		do   func()
	}{
		{"the first load", func() {}},
		{"clones", func() { a, b = f.clone("a"), f.clone("b") }},
		{"a reconfiguration", func() {
			note := []types.BaseOptionValue{&types.OptionValue{Key: "note", Value: "1"}}
			f.finish(a.Reconfigure(f.ctx, types.VirtualMachineConfigSpec{NumCPUs: 4, ExtraConfig: note}))
		}},
		{"a boot", func() { f.finish(a.PowerOn(f.ctx)) }},
		{"a new folder", func() { folder = must(f.folder.CreateFolder(f.ctx, "inner")) }},
		{"a move", func() { f.finish(folder.MoveInto(f.ctx, []types.ManagedObjectReference{b.Reference()})) }},
		{"a new name", func() { f.finish(folder.Rename(f.ctx, "renamed")) }},
		{"a change that the simulator does not announce", func() { succeed(b.MarkAsTemplate(f.ctx)) }},
		{"a shutdown", func() { succeed(a.ShutdownGuest(f.ctx)) }},
		{"a destruction", func() { succeed(f.vcenter.DestroyRunning(f.ctx, a.Reference().Value)) }},
		{"an unregistration", func() { succeed(b.Unregister(f.ctx)) }},
		{"maintenance", func() { f.finish(host.EnterMaintenanceMode(f.ctx, 0, false, nil)) }},
	} {
		step.do()
		heard := 0
		f.eventually("the same inventory after "+step.name, func() bool {
			updates, _ := followed.catchUp()
			heard += len(updates)
			return heard > 0 && reflect.DeepEqual(followed.objects, f.stock())
		})
	}
}

func TestOneChangeAmongManyVMsCollectsOneVM(t *testing.T) {
	const count = 210
	f := setUp(t)
	model := f.running("model")
	order := sim.ReplicaOrder{Model: model.Reference().Value}
	for n := range count {
		order.Names = append(order.Names, fmt.Sprint("copy-", n))
	}
	replicas := must(f.vcenter.Replicate(order))
	distinct := map[string]bool{}
	for _, vm := range f.vcenter.VMs() {
		for _, own := range []string{vm.Name, vm.Reference, vm.BIOSUUID, vm.InstanceUUID, vm.MACs[0], vm.Address} {
			distinct[own] = true
		}
	}
	f.expect(len(distinct) == 6*(count+1), "replicas to share nothing that identifies them", len(distinct))

	followed := f.mirror(f.client.Client)
	updates, pages := followed.catchUp()
	f.expect(pages == 3 && len(updates) == len(followed.objects) && len(updates) > count, "each object once, in full pages", pages, len(updates))

	// Only a collector that read this VM again could see its new name.
	f.vcenter.Registry.Get(f.template.Reference()).(*simulator.VirtualMachine).Name = "unannounced"
	changed := object.NewVirtualMachine(f.client.Client, types.ManagedObjectReference{Type: "VirtualMachine", Value: replicas[7].Reference})
	f.finish(changed.PowerOff(f.ctx))
	updates, _ = followed.catchUp()
	f.expect(len(updates) == 1 && updates[0].Obj == changed.Reference(), "one update", updates)
	f.vcenter.Touch()
	updates, _ = followed.catchUp()
	f.expect(len(updates) == 1 && updates[0].Obj == f.template.Reference(), "a touch to find the rest", updates)
}
