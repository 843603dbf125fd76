package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

const (
	// realDeviceBytes is the average size of a real VM's list of devices.
	realDeviceBytes = 8000
	// containerInterfaces is how many interfaces a guest has beside its adapter.
	containerInterfaces = 3
)

// strangers are other people's VMs, which make a vCenter large and busy.
type strangers struct {
	mutex   sync.Mutex
	vms     []*simulator.VirtualMachine
	changes atomic.Int64
}

func (s *strangers) add(vm *simulator.VirtualMachine) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.vms = append(s.vms, vm)
}

// estrange takes the provider's keys from a VM, and gives it the devices and networks of a real one.
func estrange(vm *simulator.VirtualMachine) {
	vm.Config.ExtraConfig = nil
	hardware := &vm.Config.Hardware
	first := object.VirtualDeviceList(hardware.Device).SelectByType((*types.VirtualDisk)(nil))[0].(*types.VirtualDisk)
	for n := int32(1); encodedSize(hardware.Device) < realDeviceBytes; n++ {
		disk, backing := *first, *first.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		backing.FileName = strings.Replace(backing.FileName, ".vmdk", fmt.Sprintf("_%d.vmdk", n), 1)
		disk.Key, disk.UnitNumber, disk.Backing = first.Key+n, &n, &backing
		hardware.Device = append(hardware.Device, &disk)
	}
	for n := range containerInterfaces {
		vm.Guest.Net = append(vm.Guest.Net, containerInterface(n))
	}
}

func encodedSize(devices []types.BaseVirtualDevice) int {
	encoded, _ := xml.Marshal(types.ArrayOfVirtualDevice{VirtualDevice: devices}) // the simulator serves these
	return len(encoded)
}

func containerInterface(n int) types.GuestNicInfo {
	nic := types.GuestNicInfo{
		MacAddress:     fmt.Sprintf("ee:ee:ee:%02x:%02x:%02x", byte(n>>16), byte(n>>8), byte(n)),
		IpAddress:      []string{fmt.Sprintf("203.0.113.%d", byte(n)), fmt.Sprintf("fe80::ecee:%x", uint16(n))},
		DeviceConfigId: -1, Connected: true, IpConfig: &types.NetIpConfigInfo{},
	}
	for _, address := range nic.IpAddress {
		nic.IpConfig.IpAddress = append(nic.IpConfig.IpAddress, types.NetIpConfigInfoIpAddress{IpAddress: address, PrefixLength: 32, State: "preferred"})
	}
	return nic
}

// Churn is how often, and for how long, some stranger's guest changes its networks.
type Churn struct{ PerSecond, Seconds int }

// StartChurn has guests replace a container's interface, and every tenth an address of its own too.
func (v *VCenter) StartChurn(churn Churn) error {
	v.strangers.mutex.Lock()
	vms := slices.Clone(v.strangers.vms)
	v.strangers.mutex.Unlock()
	if len(vms) == 0 || churn.PerSecond < 1 {
		return errors.New("a churn needs strangers, and a rate")
	}
	go func() {
		began := time.Now()
		for i := range churn.PerSecond * churn.Seconds {
			time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(churn.PerSecond))))
			n := int(v.strangers.changes.Add(1))
			v.changeGuest(vms[n%len(vms)], n)
		}
	}()
	return nil
}

func (v *VCenter) changeGuest(vm *simulator.VirtualMachine, n int) {
	ctx := v.Context()
	ctx.WithLock(vm, func() {
		nics := slices.Clone(vm.Guest.Net)
		nics[len(nics)-1] = containerInterface(containerInterfaces + n)
		if n%10 == 0 {
			nics[0].IpAddress = []string{nics[0].IpAddress[0], fmt.Sprintf("2001:db8::%x", uint16(n))}
		}
		ctx.Update(vm, []types.PropertyChange{{Name: "guest.net", Val: nics}})
	})
}

// GuestChanges counts the changes that churns have made.
func (v *VCenter) GuestChanges() int64 { return v.strangers.changes.Load() }
