package sim

import (
	"context"
	"slices"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/types"
)

// Template is the name of the node image: one NIC, one 20 GiB disk, one snapshot.
const Template = "node-template"

// populate adds the template, and an empty folder for its clones.
func populate(ctx context.Context, client *vim25.Client) error {
	finder := find.NewFinder(client)
	folder, err := finder.Folder(ctx, "/DC0/vm")
	if err != nil {
		return err
	}
	if _, err := folder.CreateFolder(ctx, "kubernetes"); err != nil {
		return err
	}
	pool, err := finder.ResourcePool(ctx, "/DC0/host/DC0_C0/Resources")
	if err != nil {
		return err
	}
	// Clones go to their template's host, which would otherwise be chosen at random.
	host, err := finder.HostSystem(ctx, "/DC0/host/DC0_C0/DC0_C0_H0")
	if err != nil {
		return err
	}
	made, err := createVM(ctx, folder, Template, pool, host)
	if err != nil {
		return err
	}
	template := object.NewVirtualMachine(client, made)
	task, err := template.CreateSnapshot(ctx, "base", "", false, false)
	if err != nil {
		return err
	}
	if err := task.Wait(ctx); err != nil {
		return err
	}
	return template.MarkAsTemplate(ctx)
}

func createVM(ctx context.Context, folder *object.Folder, name string, pool *object.ResourcePool, host *object.HostSystem) (made types.ManagedObjectReference, err error) {
	devices, err := templateDevices()
	if err != nil {
		return made, err
	}
	task, err := folder.CreateVM(ctx, types.VirtualMachineConfigSpec{
		Name:         name,
		GuestId:      string(types.VirtualMachineGuestOsIdentifierUbuntu64Guest),
		NumCPUs:      1,
		MemoryMB:     1024,
		Files:        &types.VirtualMachineFileInfo{VmPathName: "[LocalDS_0]"},
		DeviceChange: devices,
	}, pool, host)
	if err != nil {
		return made, err
	}
	created, err := task.WaitForResult(ctx)
	if err != nil {
		return made, err
	}
	return created.Result.(types.ManagedObjectReference), nil
}

func templateDevices() ([]types.BaseVirtualDeviceConfigSpec, error) {
	var devices object.VirtualDeviceList
	controller, err := devices.CreateSCSIController("pvscsi")
	if err != nil {
		return nil, err
	}
	devices = append(devices, controller)
	disk := devices.CreateDisk(controller.(types.BaseVirtualController), types.ManagedObjectReference{}, "")
	disk.CapacityInKB = 20 << 20
	disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo).Datastore = nil
	backing := &types.VirtualEthernetCardNetworkBackingInfo{}
	backing.DeviceName = "VM Network"
	card, err := devices.CreateEthernetCard("vmxnet3", backing)
	if err != nil {
		return nil, err
	}
	return append(devices, disk, card).ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd)
}

// VM is what a scenario can see of a virtual machine.
type VM struct {
	Name         string            `json:"name"`
	Reference    string            `json:"reference"`
	BIOSUUID     string            `json:"biosUuid"`
	InstanceUUID string            `json:"instanceUuid"`
	PowerState   string            `json:"powerState"`
	CPUs         int32             `json:"cpus"`
	MemoryMiB    int32             `json:"memoryMib"`
	DisksGiB     []int64           `json:"disksGib"`
	MACs         []string          `json:"macs"`
	Address      string            `json:"address"`
	ExtraConfig  map[string]string `json:"extraConfig"`
}

// VMs lists every virtual machine but the templates and the orphan, by name.
func (v *VCenter) VMs() []VM {
	vms := []VM{}
	ctx := v.Context()
	for _, entity := range v.Registry.All("VirtualMachine") {
		vm := entity.(*simulator.VirtualMachine)
		ctx.WithLock(vm, func() {
			if vm.Config != nil && !vm.Config.Template && vm.Self != v.updates.orphan {
				vms = append(vms, Describe(vm))
			}
		})
	}
	slices.SortFunc(vms, func(a, b VM) int { return strings.Compare(a.Name, b.Name) })
	return vms
}

// Describe copies from a virtual machine, which the caller has locked.
func Describe(vm *simulator.VirtualMachine) VM {
	described := VM{
		Name:         vm.Name,
		Reference:    vm.Self.Value,
		BIOSUUID:     vm.Config.Uuid,
		InstanceUUID: vm.Config.InstanceUuid,
		PowerState:   string(vm.Runtime.PowerState),
		CPUs:         vm.Config.Hardware.NumCPU,
		MemoryMiB:    vm.Config.Hardware.MemoryMB,
		DisksGiB:     []int64{},
		MACs:         []string{},
		Address:      vm.Guest.IpAddress,
		ExtraConfig:  map[string]string{},
	}
	for _, device := range vm.Config.Hardware.Device {
		switch device := device.(type) {
		case *types.VirtualDisk:
			described.DisksGiB = append(described.DisksGiB, device.CapacityInKB>>20)
		case types.BaseVirtualEthernetCard:
			described.MACs = append(described.MACs, device.GetVirtualEthernetCard().MacAddress)
		}
	}
	for _, option := range vm.Config.ExtraConfig {
		option := option.GetOptionValue()
		described.ExtraConfig[option.Key], _ = option.Value.(string)
	}
	return described
}
