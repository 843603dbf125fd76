package sim

import (
	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// separateClone keeps a clone from sharing what no clone in vCenter does. The
// simulator derives a BIOS UUID from the name. For an edited disk it attaches
// the template's own file, and later deletes that with the clone.
func separateClone(_ *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	clone, isClone := call.Body.(*types.CloneVM_Task)
	if !isClone || clone.Spec.Config == nil {
		return nil
	}
	if clone.Spec.Config.Uuid == "" {
		clone.Spec.Config.Uuid = uuid.NewString()
	}
	for _, change := range clone.Spec.Config.DeviceChange {
		change := change.GetVirtualDeviceConfigSpec()
		backing, isDisk := change.Device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		if isDisk && change.Operation == types.VirtualDeviceConfigSpecOperationEdit {
			backing.FileName, backing.Uuid = "", ""
			change.FileOperation = types.VirtualDeviceConfigSpecFileOperationCreate
		}
	}
	return nil
}
