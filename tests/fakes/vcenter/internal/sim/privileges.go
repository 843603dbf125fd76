package sim

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// byMethod and the functions below follow the API reference, and know nothing of the product's own list.
var byMethod = map[string]string{
	"AnswerVM":                        "VirtualMachine.Interact.AnswerQuestion",
	"Destroy_Task":                    "VirtualMachine.Inventory.Delete",
	"GenerateKey":                     "Cryptographer.ManageKeys",
	"MarkAsTemplate":                  "VirtualMachine.Provisioning.MarkAsTemplate",
	"PowerOffVM_Task":                 "VirtualMachine.Interact.PowerOff",
	"PowerOnVM_Task":                  "VirtualMachine.Interact.PowerOn",
	"RebootGuest":                     "VirtualMachine.Interact.Reset",
	"ReconfigureComputeResource_Task": "Host.Inventory.EditCluster",
	"ResetVM_Task":                    "VirtualMachine.Interact.Reset",
	"ShutdownGuest":                   "VirtualMachine.Interact.PowerOff",
	"UpgradeVM_Task":                  "VirtualMachine.Config.UpgradeVirtualHardware",
}

func privilegesFor(call *simulator.Method, vm *simulator.VirtualMachine) []string {
	switch body := call.Body.(type) {
	case *types.ReconfigVM_Task:
		return toConfigure(&body.Spec)
	case *types.CloneVM_Task:
		needed := []string{"VirtualMachine.Provisioning.Clone", "VirtualMachine.Inventory.CreateFromExisting", "Resource.AssignVMToPool", "Datastore.AllocateSpace"}
		if vm != nil && vm.Config.Template {
			needed[0] = "VirtualMachine.Provisioning.DeployTemplate"
		}
		return append(needed, toConfigure(body.Spec.Config)...)
	}
	if privilege, known := byMethod[call.Name]; known {
		return []string{privilege}
	}
	return nil
}

func toConfigure(spec *types.VirtualMachineConfigSpec) (needed []string) {
	if spec == nil {
		return nil
	}
	for privilege, applies := range map[string]bool{
		"VirtualMachine.Config.AdvancedConfig": len(spec.ExtraConfig) > 0,
		"VirtualMachine.Config.Annotation":     spec.Annotation != "",
		"VirtualMachine.Config.CPUCount":       spec.NumCPUs > 0,
		"VirtualMachine.Config.Memory":         spec.MemoryMB > 0,
		"VirtualMachine.Config.Resource":       spec.CpuAllocation != nil || spec.MemoryAllocation != nil || spec.MemoryReservationLockedToMax != nil,
		"VirtualMachine.Config.Settings":       spec.Flags != nil || spec.InstanceUuid != "" || spec.NestedHVEnabled != nil,
		"Cryptographer.EncryptNew":             spec.Crypto != nil,
	} {
		if applies {
			needed = append(needed, privilege)
		}
	}
	for _, change := range spec.DeviceChange {
		needed = append(needed, toChange(change.GetVirtualDeviceConfigSpec())...)
	}
	return needed
}

func toChange(change *types.VirtualDeviceConfigSpec) []string {
	_, isDisk := change.Device.(*types.VirtualDisk)
	_, isAdapter := change.Device.(types.BaseVirtualEthernetCard)
	adds := change.Operation == types.VirtualDeviceConfigSpecOperationAdd
	switch {
	case change.Operation == types.VirtualDeviceConfigSpecOperationEdit:
		return []string{"VirtualMachine.Config.EditDevice", "VirtualMachine.Config.DiskExtend"}
	case isDisk && adds:
		return []string{"VirtualMachine.Config.AddNewDisk"}
	case isDisk:
		return []string{"VirtualMachine.Config.RemoveDisk"}
	case adds && change.Device.GetVirtualDevice().Connectable != nil:
		return []string{"VirtualMachine.Config.AddRemoveDevice", "Network.Assign", "VirtualMachine.Interact.DeviceConnection"}
	case adds && isAdapter:
		return []string{"VirtualMachine.Config.AddRemoveDevice", "Network.Assign"}
	}
	return []string{"VirtualMachine.Config.AddRemoveDevice"}
}
