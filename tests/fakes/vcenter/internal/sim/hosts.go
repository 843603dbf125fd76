package sim

import (
	"fmt"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// HostEvent is something that befalls a host. docs/lab.md describes each.
type HostEvent string

const (
	Fail      HostEvent = "fail"
	Isolate   HostEvent = "isolate"
	RestartHA HostEvent = "ha-restart"
	Return    HostEvent = "return"
)

var hostsReference = types.ManagedObjectReference{Type: "Hosts", Value: "hosts"}

// hosts plays vSphere HA and DRS, which the simulator lacks.
type hosts struct {
	mo.ExtensibleManagedObject // the simulator holds only managed objects
	noLock

	vcenter *VCenter
	// halted holds the VMs that died with their host. vCenter still shows them as on.
	halted sync.Map
	// closed holds the hosts that take no VM: those away, and those in or entering maintenance.
	closed sync.Map
}

func (h *hosts) Reference() types.ManagedObjectReference { return hostsReference }

// IsHalted tells whether a VM's guest has died with its host.
func (v *VCenter) IsHalted(vm types.ManagedObjectReference) bool {
	_, isHalted := v.hosts.halted.Load(vm)
	return isHalted
}

// Befall makes something happen to the host of that name.
func (v *VCenter) Befall(name string, event HostEvent) error {
	ctx, h := v.Context(), v.hosts
	var host *simulator.HostSystem
	for _, entity := range ctx.Map.All("HostSystem") {
		if entity.Entity().Name == name {
			host = entity.(*simulator.HostSystem)
		}
	}
	if host == nil {
		return fmt.Errorf("no host is named %q", name)
	}
	switch event {
	case Fail:
		h.lose(ctx, host, "hostDown")
		h.eachOn(ctx, host.Self, func(vm *simulator.VirtualMachine) {
			if isOn(vm) {
				h.halted.Store(vm.Self, true)
				setPower(ctx, vm, vm.Runtime.PowerState)
			}
		})
	case Isolate:
		h.lose(ctx, host, "networkIsolated")
	case RestartHA:
		h.eachOn(ctx, host.Self, func(vm *simulator.VirtualMachine) {
			if spare := h.spare(ctx, host.Self); spare != nil && v.IsHalted(vm.Self) {
				h.halted.Delete(vm.Self)
				moveTo(ctx, vm, *spare)
				setConnection(ctx, vm, types.VirtualMachineConnectionStateConnected)
				setPower(ctx, vm, types.VirtualMachinePowerStatePoweredOn)
			}
		})
	case Return:
		h.closed.Delete(host.Self)
		setHostState(ctx, host, types.HostSystemConnectionStateConnected, "connectedToMaster")
		h.eachOn(ctx, host.Self, func(vm *simulator.VirtualMachine) {
			if _, wasHalted := h.halted.LoadAndDelete(vm.Self); wasHalted {
				setPower(ctx, vm, types.VirtualMachinePowerStatePoweredOff)
			}
			setConnection(ctx, vm, types.VirtualMachineConnectionStateConnected)
		})
	default:
		return fmt.Errorf("%q does not happen to hosts", event)
	}
	return nil
}

func (h *hosts) lose(ctx *simulator.Context, host *simulator.HostSystem, haState string) {
	h.closed.Store(host.Self, true)
	setHostState(ctx, host, types.HostSystemConnectionStateNotResponding, haState)
	h.eachOn(ctx, host.Self, func(vm *simulator.VirtualMachine) {
		protection := &types.VirtualMachineRuntimeInfoDasProtectionState{DasProtected: isOn(vm)}
		ctx.Update(vm, []types.PropertyChange{{Name: "runtime.dasVmProtection", Val: protection}})
		setConnection(ctx, vm, types.VirtualMachineConnectionStateDisconnected)
	})
}

// eachOn visits a host's VMs, each locked. It spares the templates, so that clones can go on.
func (h *hosts) eachOn(ctx *simulator.Context, host types.ManagedObjectReference, visit func(*simulator.VirtualMachine)) {
	for _, entity := range ctx.Map.All("VirtualMachine") {
		vm := entity.(*simulator.VirtualMachine)
		ctx.WithLock(vm, func() {
			if vm.Config != nil && !vm.Config.Template && vm.Self != h.vcenter.updates.orphan && *vm.Runtime.Host == host {
				visit(vm)
			}
		})
	}
}

// spare returns the first open host in the same cluster as this one.
func (h *hosts) spare(ctx *simulator.Context, beside types.ManagedObjectReference) *types.ManagedObjectReference {
	for _, other := range clusterOf(ctx, beside).Host {
		if _, isClosed := h.closed.Load(other); !isClosed {
			return &other
		}
	}
	return nil
}

func clusterOf(ctx *simulator.Context, host types.ManagedObjectReference) *simulator.ClusterComputeResource {
	parent := ctx.Map.Get(host).(*simulator.HostSystem).Parent
	if cluster, is := ctx.Map.Get(*parent).(*simulator.ClusterComputeResource); is {
		return cluster
	}
	return &simulator.ClusterComputeResource{}
}

func (h *hosts) onCall(ctx *simulator.Context, call *simulator.Method) (fault types.BaseMethodFault) {
	if call.Name == "EnterMaintenanceMode_Task" || call.Name == "ExitMaintenanceMode_Task" {
		call.This = hostsReference
		return nil
	}
	vm, isVM := ctx.Map.Get(call.This).(*simulator.VirtualMachine)
	if !isVM {
		return nil
	}
	ctx.WithLock(vm, func() {
		_, isClosed := h.closed.Load(*vm.Runtime.Host)
		clone, isClone := call.Body.(*types.CloneVM_Task)
		switch {
		case vm.Runtime.ConnectionState == types.VirtualMachineConnectionStateDisconnected:
			fault = &types.HostNotConnected{}
		case isClosed && isClone && clone.Spec.Location.Host == nil:
			clone.Spec.Location.Host = h.spare(ctx, *vm.Runtime.Host)
		case isClosed && call.Name == "PowerOnVM_Task":
			fault = &types.InvalidState{}
		}
	})
	return fault
}

func isOn(vm *simulator.VirtualMachine) bool {
	return vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn
}

func setHostState(ctx *simulator.Context, host *simulator.HostSystem, state types.HostSystemConnectionState, haState string) {
	ctx.Map.AtomicUpdate(ctx, host, []types.PropertyChange{
		{Name: "runtime.connectionState", Val: state},
		{Name: "runtime.dasHostState", Val: &types.ClusterDasFdmHostState{State: haState}},
	})
}

func setRuntime(ctx *simulator.Context, vm *simulator.VirtualMachine, field string, value types.AnyType) {
	ctx.Update(vm, []types.PropertyChange{{Name: "runtime." + field, Val: value}, {Name: "summary.runtime." + field, Val: value}})
}

func setConnection(ctx *simulator.Context, vm *simulator.VirtualMachine, state types.VirtualMachineConnectionState) {
	setRuntime(ctx, vm, "connectionState", state)
}

// setPower is heard by the VM's guest, even if the state is the same.
func setPower(ctx *simulator.Context, vm *simulator.VirtualMachine, state types.VirtualMachinePowerState) {
	setRuntime(ctx, vm, "powerState", state)
}

func moveTo(ctx *simulator.Context, vm *simulator.VirtualMachine, host types.ManagedObjectReference) {
	setRuntime(ctx, vm, "host", &host)
}
