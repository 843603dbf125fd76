package sim

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// Each vCenter starts somewhere else in the range that it assigns MACs from.
var (
	firstMAC     = rand.Uint32()
	assignedMACs atomic.Uint32
)

func nextMAC() string {
	n := firstMAC + assignedMACs.Add(1)
	return fmt.Sprintf("00:50:56:%02x:%02x:%02x", 0x80|byte(n>>16)&0x3f, byte(n>>8), byte(n))
}

// separateClone keeps a clone from sharing what no clone in vCenter does. The
// simulator derives a BIOS UUID from the name, and has only 4,096 MACs. For an
// edited disk it attaches the template's own file, and later deletes that with the clone.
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
		nic, isNIC := change.Device.(types.BaseVirtualEthernetCard)
		if isNIC && change.Operation == types.VirtualDeviceConfigSpecOperationAdd && nic.GetVirtualEthernetCard().MacAddress == "" {
			nic.GetVirtualEthernetCard().MacAddress = nextMAC()
		}
		backing, isDisk := change.Device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		if isDisk && change.Operation == types.VirtualDeviceConfigSpecOperationEdit {
			backing.FileName, backing.Uuid = "", ""
			change.FileOperation = types.VirtualDeviceConfigSpecFileOperationCreate
		}
	}
	return nil
}
