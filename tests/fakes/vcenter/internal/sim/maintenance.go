package sim

import (
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// EnterMaintenanceModeTask waits until no VM runs on the host. The simulator's own ends at once.
func (h *hosts) EnterMaintenanceModeTask(ctx *simulator.Context, call *types.EnterMaintenanceMode_Task) soap.HasFault {
	host := ctx.Map.Get(call.This).(*simulator.HostSystem)
	h.closed.Store(host.Self, true)
	task := simulator.CreateTask(host, "enterMaintenanceMode", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
		isEmpty := false
		WhileUnlocked(ctx, host.Self, func() { isEmpty = h.evacuate(host.Self) })
		if !isEmpty {
			return nil, &types.RequestCanceled{}
		}
		showMaintenance(ctx, host, true)
		return nil, nil
	})
	started := task.Run(ctx)

	event := &types.EnteringMaintenanceModeEvent{}
	event.Host = &types.HostEventArgument{Host: host.Self, EntityEventArgument: types.EntityEventArgument{Name: host.Name}}
	h.vcenter.post(ctx, event)
	return &methods.EnterMaintenanceMode_TaskBody{Res: &types.EnterMaintenanceMode_TaskResponse{Returnval: started}}
}

// ExitMaintenanceModeTask also ends a task that is still waiting.
func (h *hosts) ExitMaintenanceModeTask(ctx *simulator.Context, call *types.ExitMaintenanceMode_Task) soap.HasFault {
	host := ctx.Map.Get(call.This).(*simulator.HostSystem)
	task := simulator.CreateTask(host, "exitMaintenanceMode", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
		h.closed.Delete(host.Self)
		showMaintenance(ctx, host, false)
		return nil, nil
	})
	return &methods.ExitMaintenanceMode_TaskBody{Res: &types.ExitMaintenanceMode_TaskResponse{Returnval: task.Run(ctx)}}
}

func showMaintenance(ctx *simulator.Context, host *simulator.HostSystem, isIn bool) {
	ctx.Update(host, []types.PropertyChange{{Name: "runtime.inMaintenanceMode", Val: isIn}})
}

// evacuate moves what DRS can, and waits for the rest. It reports false if the host is opened first.
func (h *hosts) evacuate(host types.ManagedObjectReference) bool {
	ctx := h.vcenter.Context()
	for {
		time.Sleep(TaskTime)
		if _, isClosed := h.closed.Load(host); !isClosed {
			return false
		}
		isEmpty, isAutomatic := true, hasAutomaticDRS(ctx, clusterOf(ctx, host))
		h.eachOn(ctx, host, func(vm *simulator.VirtualMachine) {
			passedThrough := object.VirtualDeviceList(vm.Config.Hardware.Device).SelectByType((*types.VirtualPCIPassthrough)(nil))
			if spare := h.spare(ctx, host); spare != nil && isAutomatic && len(passedThrough) == 0 {
				moveTo(ctx, vm, *spare)
			} else if isOn(vm) {
				isEmpty = false
			}
		})
		if isEmpty {
			return true
		}
	}
}

func hasAutomaticDRS(ctx *simulator.Context, cluster *simulator.ClusterComputeResource) (has bool) {
	if config, is := cluster.ConfigurationEx.(*types.ClusterConfigInfoEx); is {
		ctx.WithLock(cluster, func() {
			has = isSet(config.DrsConfig.Enabled) && config.DrsConfig.DefaultVmBehavior == types.DrsBehaviorFullyAutomated
		})
	}
	return has
}
