package sim

import (
	"context"
	"net/url"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

// capv is the user of another provider. Faults on tasks apply to it, but its calls are not counted.
const capv = "capv"

// ForeignClone is a VM that the product under test does not make: CAPV's, or an earlier release's.
type ForeignClone struct {
	Name string `json:"name"`
	// Folder is an inventory path.
	Folder       string            `json:"folder"`
	BIOSUUID     string            `json:"uuid"`
	InstanceUUID string            `json:"instanceUuid"`
	MAC          string            `json:"mac"`
	CPUs         int32             `json:"cpus"`
	MemoryMiB    int64             `json:"memoryMib"`
	ExtraConfig  map[string]string `json:"extraConfig"`
	PowerOn      bool              `json:"powerOn"`
}

// StartClone clones the template, and returns the task's id without waiting for it.
// The session is left open, as by a provider that is killed.
func (v *VCenter) StartClone(ctx context.Context, clone ForeignClone) (string, error) {
	address := *v.URL
	address.User = url.UserPassword(capv, initialPasswords[capv])
	client, err := govmomi.NewClient(ctx, &address, true)
	if err != nil {
		return "", err
	}
	finder := find.NewFinder(client.Client)
	template, err := finder.VirtualMachine(ctx, "/DC0/vm/"+Template)
	if err != nil {
		return "", err
	}
	folder, err := finder.Folder(ctx, clone.Folder)
	if err != nil {
		return "", err
	}
	pool, err := finder.ResourcePool(ctx, "/DC0/host/DC0_C0/Resources")
	if err != nil {
		return "", err
	}
	config := types.VirtualMachineConfigSpec{Uuid: clone.BIOSUUID, InstanceUuid: clone.InstanceUUID, NumCPUs: clone.CPUs, MemoryMB: clone.MemoryMiB}
	if config.DeviceChange, err = replaceNIC(ctx, template, clone.MAC); err != nil {
		return "", err
	}
	for key, value := range clone.ExtraConfig {
		config.ExtraConfig = append(config.ExtraConfig, &types.OptionValue{Key: key, Value: value})
	}
	task, err := template.Clone(ctx, folder, clone.Name, types.VirtualMachineCloneSpec{
		Location: types.VirtualMachineRelocateSpec{Pool: types.NewReference(pool.Reference())},
		Config:   &config,
		PowerOn:  clone.PowerOn,
	})
	if err != nil {
		return "", err
	}
	return task.Reference().Value, nil
}

func replaceNIC(ctx context.Context, template *object.VirtualMachine, mac string) ([]types.BaseVirtualDeviceConfigSpec, error) {
	devices, err := template.Device(ctx)
	if err != nil {
		return nil, err
	}
	old := devices.SelectByType((*types.VirtualEthernetCard)(nil))[0]
	card := &types.VirtualVmxnet3{}
	card.Key, card.Backing, card.MacAddress = -100, old.GetVirtualDevice().Backing, mac
	return []types.BaseVirtualDeviceConfigSpec{
		&types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationRemove, Device: old},
		&types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: card},
	}, nil
}
