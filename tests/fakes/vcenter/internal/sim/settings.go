package sim

import (
	"context"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// mirrorDiskUUID keeps the flag in step with its key in extraConfig. In vSphere they are one setting.
func mirrorDiskUUID(_ *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	if edit, isEdit := call.Body.(*types.ReconfigVM_Task); isEdit {
		for _, option := range edit.Spec.ExtraConfig {
			if value, isText := option.GetOptionValue().Value.(string); isText && strings.EqualFold(option.GetOptionValue().Key, "disk.enableUUID") {
				edit.Spec.Flags = &types.VirtualMachineFlagInfo{DiskUuidEnabled: types.NewBool(strings.EqualFold(value, "true"))}
			}
		}
	}
	return nil
}

// announceRevert posts the event of a VM's return to a snapshot, which the simulator does not.
func (v *VCenter) announceRevert(ctx *simulator.Context, object types.ManagedObjectReference, changes []types.PropertyChange) {
	if len(changes) == 0 || changes[0].Name != "info.startTime" || ctx.Session == nil {
		return
	}
	task, isTask := ctx.Map.Get(object).(*simulator.Task)
	if !isTask || !strings.Contains(task.Info.DescriptionId, ".revert") {
		return
	}
	event := &types.EventEx{EventTypeId: "com.vmware.vc.vm.VmStateRevertedToSnapshot", ObjectType: task.Info.Entity.Type, ObjectId: task.Info.Entity.Value}
	event.Vm = &types.VmEventArgument{Vm: *task.Info.Entity, EntityEventArgument: types.EntityEventArgument{Name: task.Info.EntityName}}
	go v.post(&simulator.Context{Context: context.Background(), Map: v.Registry, Session: ctx.Session}, event)
}

func (v *VCenter) post(ctx *simulator.Context, event types.BaseEvent) {
	events := v.Registry.EventManager()
	ctx.WithLock(events, func() { events.PostEvent(ctx, &types.PostEvent{EventToPost: event}) })
}

// DescribeImage gives the template a vApp property that users cannot set, as image-builder does.
func (v *VCenter) DescribeImage(id, value string) {
	ctx := v.Context()
	for _, entity := range ctx.Map.All("VirtualMachine") {
		vm := entity.(*simulator.VirtualMachine)
		ctx.WithLock(vm, func() {
			if vm.Name == Template {
				vm.Config.VAppConfig = &types.VmConfigInfo{Property: []types.VAppPropertyInfo{{Id: id, DefaultValue: value, Type: "string"}}}
			}
		})
	}
}

// enlargePools gives the resource pools room for a few clusters. The simulator's have less than 1 GiB.
func (v *VCenter) enlargePools() {
	for _, entity := range v.Registry.All("ResourcePool") {
		entity.(*simulator.ResourcePool).Runtime.Memory.MaxUsage = 512 << 30
	}
}
