package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

// A watcher like the gateway must end up with the truth, however busy the simulator is.
func TestAWatcherKeepsUpWithConcurrentLifeCycles(t *testing.T) {
	const workers, rounds = 6, 4
	f := setUp(t)
	content := f.client.ServiceContent
	all := must(view.NewManager(f.client.Client).CreateContainerView(f.ctx, content.RootFolder, []string{"VirtualMachine"}, true))
	collector := must(property.DefaultCollector(f.client.Client).Create(f.ctx))
	for _, filter := range []*property.WaitFilter{
		new(property.WaitFilter).Add(all.Reference(), "VirtualMachine", []string{"name", "guest.ipAddress"}, all.TraversalSpec()),
		new(property.WaitFilter).Add(*content.TaskManager, "Task", []string{"info.state"}, &types.TraversalSpec{Type: "TaskManager", Path: "recentTask"}),
	} {
		must(collector.CreateFilter(f.ctx, filter.CreateFilter))
	}

	finish := func(started *object.Task, err error) types.AnyType {
		task := f.vcenter.Registry.Get(must(started, err).Reference()).(*simulator.Task)
		task.Wait()
		return task.Info.Result
	}
	var busy sync.WaitGroup
	for worker := range workers {
		busy.Go(func() {
			for round := range rounds {
				created := finish(f.startClone(fmt.Sprint(worker, "-", round)))
				vm := object.NewVirtualMachine(f.client.Client, created.(types.ManagedObjectReference))
				finish(vm.PowerOn(f.ctx))
				if round < rounds-1 {
					finish(vm.PowerOff(f.ctx))
					finish(vm.Destroy(f.ctx))
				}
			}
		})
	}
	defer busy.Wait()

	seen := map[types.ManagedObjectReference]map[string]any{}
	settled := func() bool {
		survivors := 0
		for _, vm := range seen {
			name, _ := vm["name"].(string)
			address, _ := vm["guest.ipAddress"].(string)
			if strings.HasSuffix(name, fmt.Sprint("-", rounds-1)) && address != "" {
				survivors++
			}
		}
		return survivors == workers && len(seen) == workers+1
	}
	request := types.WaitForUpdatesEx{This: collector.Reference()}
	for !settled() {
		updates := must(methods.WaitForUpdatesEx(f.ctx, f.client, &request)).Returnval
		request.Version = updates.Version
		for _, set := range updates.FilterSet {
			for _, update := range set.ObjectSet {
				switch {
				case update.Obj.Type != "VirtualMachine":
					continue
				case update.Kind == types.ObjectUpdateKindLeave:
					delete(seen, update.Obj)
				case update.Kind == types.ObjectUpdateKindEnter:
					seen[update.Obj] = map[string]any{}
				}
				for _, change := range update.ChangeSet {
					seen[update.Obj][change.Name] = change.Val
				}
			}
		}
	}
}

func TestUpdatesComeInPagesAndOnlyOnce(t *testing.T) {
	f := setUp(t)
	f.clone("a")
	f.watch(f.client)
	request := types.WaitForUpdatesEx{
		This:    f.client.ServiceContent.PropertyCollector,
		Options: &types.WaitOptions{MaxObjectUpdates: 1, MaxWaitSeconds: types.NewInt32(0)},
	}
	next := func() *types.UpdateSet { return must(methods.WaitForUpdatesEx(f.ctx, f.client, &request)).Returnval }
	first := next()
	request.Version = first.Version
	second := next()
	f.expect(first.Truncated != nil && second.Truncated == nil, "two pages", first, second)

	_, err := methods.WaitForUpdatesEx(f.ctx, f.client, &request)
	f.expect(fault.Is(err, &types.InvalidCollectorVersion{}), "an old version to be refused", err)
	request.Version = second.Version
	f.expect(next() == nil, "nothing more")
}

func TestAVMThatGoesAsAnotherComesIsSeenToLeave(t *testing.T) {
	f := setUp(t)
	vm := f.clone("a")
	await := f.watch(f.client)
	await(vm, types.ObjectUpdateKindEnter)
	succeed(vm.Unregister(f.ctx))
	f.clone("b")
	await(vm, types.ObjectUpdateKindLeave)
}

func TestTwoSessionsCanWatchWithTheirDefaultCollectors(t *testing.T) {
	f := setUp(t)
	first, second := f.watch(f.client), f.watch(must(f.logIn("cluster-password")))
	first(f.template, types.ObjectUpdateKindEnter)
	second(f.template, types.ObjectUpdateKindEnter)
	vm := f.clone("a")
	first(vm, types.ObjectUpdateKindEnter)
	second(vm, types.ObjectUpdateKindEnter)
}

// watch returns a function that reads updates of all VMs until a given one.
func (f *fixture) watch(client *govmomi.Client) func(*object.VirtualMachine, types.ObjectUpdateKind) {
	kinds := []string{"VirtualMachine"}
	all := must(view.NewManager(client.Client).CreateContainerView(f.ctx, client.ServiceContent.RootFolder, kinds, true))
	collector := property.DefaultCollector(client.Client)
	filter := new(property.WaitFilter).Add(all.Reference(), kinds[0], []string{"name"}, all.TraversalSpec())
	must(collector.CreateFilter(f.ctx, filter.CreateFilter))
	request := types.WaitForUpdatesEx{This: collector.Reference()}
	return func(vm *object.VirtualMachine, kind types.ObjectUpdateKind) {
		for {
			updates := must(methods.WaitForUpdatesEx(f.ctx, client, &request)).Returnval
			request.Version = updates.Version
			for _, set := range updates.FilterSet {
				if slices.ContainsFunc(set.ObjectSet, func(u types.ObjectUpdate) bool { return u.Obj == vm.Reference() && u.Kind == kind }) {
					return
				}
			}
		}
	}
}
