package sim

import (
	"context"
	"fmt"
	"sync"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// Unregistered keeps the VMs that have left the inventory and still exist. The
// simulator's own RegisterVM does not read the VMX file, and so makes a blank VM.
type Unregistered struct {
	vcenter *VCenter
	mutex   sync.Mutex
	vms     map[string]*simulator.VirtualMachine
}

// NewUnregistered starts with none.
func NewUnregistered(vcenter *VCenter) *Unregistered {
	return &Unregistered{vcenter: vcenter, vms: map[string]*simulator.VirtualMachine{}}
}

// Unregister takes a VM out of the inventory.
func (u *Unregistered) Unregister(name string) error {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.takeOut(func(vm *simulator.VirtualMachine) bool { return vm.Name == name }) == 0 {
		return fmt.Errorf("no VM is named %q", name)
	}
	return nil
}

// RemoveHost takes a host out of the inventory, and with it its VMs, which run on.
func (u *Unregistered) RemoveHost(name string) error {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	ctx := u.vcenter.Context()
	cluster := ctx.Map.Any("ClusterComputeResource").(*simulator.ClusterComputeResource)
	host, found := ctx.Map.FindByName(name, cluster.Host).(*simulator.HostSystem)
	if !found {
		return fmt.Errorf("no host is named %q", name)
	}
	defer u.vcenter.Touch()
	u.takeOut(func(vm *simulator.VirtualMachine) bool { return *vm.Runtime.Host == host.Self })
	ctx.Map.RemoveReference(ctx, cluster, &cluster.Host, host.Self)
	ctx.Map.Remove(ctx, host.Self)
	return nil
}

func (u *Unregistered) takeOut(chosen func(*simulator.VirtualMachine) bool) (count int) {
	ctx := u.vcenter.Context()
	for _, entity := range ctx.Map.All("VirtualMachine") {
		vm, leaves := entity.(*simulator.VirtualMachine), false
		ctx.WithLock(vm, func() { leaves = !vm.Config.Template && chosen(vm) })
		if !leaves {
			continue
		}
		folder := ctx.Map.Get(*vm.Parent).(*simulator.Folder)
		pool := ctx.Map.Get(*vm.ResourcePool).(*simulator.ResourcePool)
		ctx.Map.RemoveReference(ctx, folder, &folder.ChildEntity, vm.Self)
		ctx.Map.RemoveReference(ctx, pool, &pool.Vm, vm.Self)
		ctx.Map.Remove(ctx, vm.Self)
		u.vms[vm.Name] = vm
		count++
	}
	return count
}

// Register puts a VM back, in a folder, under a new reference.
func (u *Unregistered) Register(request context.Context, name, folderPath string) error {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	old := u.vms[name]
	if old == nil {
		return fmt.Errorf("no VM named %q has left the inventory", name)
	}
	found, err := find.NewFinder(u.vcenter.Client).Folder(request, folderPath)
	if err != nil {
		return err
	}
	delete(u.vms, name)

	ctx := u.vcenter.Context()
	var vm simulator.VirtualMachine
	ctx.WithLock(old, func() { vm = *old })
	vm.Self.Value += "0000" // far beyond the numbers that the simulator will reach
	vm.Summary.Vm = &vm.Self
	if ctx.Map.Get(*vm.Runtime.Host) == nil {
		host := ctx.Map.Any("HostSystem").Reference()
		vm.Runtime.Host, vm.Summary.Runtime.Host = &host, &host
	}
	folder := ctx.Map.Get(found.Reference()).(*simulator.Folder)
	ctx.WithLock(folder, func() {
		folder.ChildEntity = append(folder.ChildEntity, vm.Self)
		ctx.Map.PutEntity(folder, &vm)
	})
	return nil
}

// ForgetTasks empties the list of recent tasks, as ten idle minutes do in vCenter.
func (v *VCenter) ForgetTasks() {
	manager := v.Registry.Get(*v.Client.ServiceContent.TaskManager).(*simulator.TaskManager)
	manager.Lock()
	defer manager.Unlock()
	v.Context().Update(manager, []types.PropertyChange{{Name: "recentTask", Val: []types.ManagedObjectReference{}}})
}
