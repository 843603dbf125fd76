package sim

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	// Orphan is a VM that its host no longer has. It lies in the folder of a strict vCenter.
	Orphan = "left-in-2019"
	// TaskTime is how long a strict vCenter's tasks run before their work, and a clone's after it too.
	TaskTime = 100 * time.Millisecond
	// firstPageSize makes even a small inventory come in pages.
	firstPageSize = 16
	devicesPath   = "config.hardware.device"
)

// addOrphan keeps the VM's configuration, which the simulator cannot do without. No watcher is shown it.
func (v *VCenter) addOrphan(ctx context.Context) error {
	finder := find.NewFinder(v.Client)
	folder, err := finder.Folder(ctx, "/DC0/vm/kubernetes")
	if err != nil {
		return err
	}
	pool, err := finder.ResourcePool(ctx, "/DC0/host/DC0_C0/Resources")
	if err != nil {
		return err
	}
	host, err := finder.HostSystem(ctx, "/DC0/host/DC0_C0/DC0_C0_H2")
	if err != nil {
		return err
	}
	made, err := createVM(ctx, folder, Orphan, pool, host)
	if err != nil {
		return err
	}
	orphan, err := v.vm(made.Value)
	if err != nil {
		return err
	}
	orphan.Runtime.ConnectionState = types.VirtualMachineConnectionStateOrphaned
	v.updates.orphan = made
	return nil
}

// strictness is what makes one filter's reports as awkward as a real vCenter's may be.
type strictness struct {
	orphan types.ManagedObjectReference
	// loaded tells that the filter has reported all that it began with.
	loaded bool
	// unveiled holds when each new VM's configuration will show.
	unveiled map[types.ManagedObjectReference]time.Time
}

// veil takes away the configuration of the orphan, and of a VM that has only just appeared.
func (s *strictness) veil(object *types.ObjectContent, isNew bool) {
	if isNew && s.loaded && object.Obj.Type == "VirtualMachine" {
		s.unveiled[object.Obj] = time.Now().Add(TaskTime / 2)
	}
	if _, isVeiled := s.unveiled[object.Obj]; isVeiled || object.Obj == s.orphan {
		object.PropSet = slices.DeleteFunc(object.PropSet, func(p types.DynamicProperty) bool { return propertyOf(p.Name) == "config" })
		object.MissingSet = nil
	}
}

// due returns the VMs whose configuration is now to show.
func (s *strictness) due() (vms []types.ManagedObjectReference) {
	for vm, at := range s.unveiled {
		if time.Now().After(at) {
			delete(s.unveiled, vm)
			vms = append(vms, vm)
		}
	}
	return vms
}

// inParts rewrites a change to a list of devices as changes to single ones, by their keys.
func inParts(update types.ObjectUpdate, before map[string]types.AnyType) types.ObjectUpdate {
	at := slices.IndexFunc(update.ChangeSet, func(change types.PropertyChange) bool { return change.Name == devicesPath })
	if at < 0 || update.Kind != types.ObjectUpdateKindModify {
		return update
	}
	old, now := byKey(before[devicesPath]), byKey(update.ChangeSet[at].Val)
	if len(old) == 0 || len(now) == 0 {
		return update
	}
	var parts []types.PropertyChange
	for path, device := range now {
		if old[path] == nil {
			parts = append(parts, types.PropertyChange{Name: path, Op: types.PropertyChangeOpAdd, Val: device})
		} else if !reflect.DeepEqual(old[path], device) {
			parts = append(parts, types.PropertyChange{Name: path, Op: types.PropertyChangeOpAssign, Val: device})
		}
	}
	for path := range old {
		if now[path] == nil {
			parts = append(parts, types.PropertyChange{Name: path, Op: types.PropertyChangeOpRemove})
		}
	}
	update.ChangeSet = slices.Concat(update.ChangeSet[:at], parts, update.ChangeSet[at+1:])
	return update
}

func byKey(list types.AnyType) map[string]types.BaseVirtualDevice {
	devices := map[string]types.BaseVirtualDevice{}
	if pointer, is := list.(*types.ArrayOfVirtualDevice); is {
		list = *pointer
	}
	array, _ := list.(types.ArrayOfVirtualDevice)
	for _, device := range array.VirtualDevice {
		devices[fmt.Sprintf("%s[%d]", devicesPath, device.GetVirtualDevice().Key)] = device
	}
	return devices
}

// refuseLikeVCenter refuses the clones that vCenter does, and that the simulator takes or dies of.
func refuseLikeVCenter(_ *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	clone, isClone := call.Body.(*types.CloneVM_Task)
	if !isClone || clone.Spec.Config == nil {
		return nil
	}
	profiles := slices.Clone(clone.Spec.Location.Profile)
	for _, disk := range clone.Spec.Location.Disk {
		profiles = append(profiles, disk.Profile...)
	}
	adapters := 0
	for _, change := range clone.Spec.Config.DeviceChange {
		change := change.GetVirtualDeviceConfigSpec()
		profiles = append(profiles, change.Profile...)
		if _, is := change.Device.(types.BaseVirtualEthernetCard); is && change.Operation == types.VirtualDeviceConfigSpecOperationAdd {
			adapters++
		}
	}
	if adapters > 10 {
		return &types.TooManyDevices{}
	}
	if slices.ContainsFunc(profiles, func(profile types.BaseVirtualMachineProfileSpec) bool {
		return strings.EqualFold(profileID(profile), encryptionPolicy)
	}) {
		return &types.InvalidArgument{InvalidProperty: "profile"}
	}
	return nil
}
