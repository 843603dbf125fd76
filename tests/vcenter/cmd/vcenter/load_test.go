package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"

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
