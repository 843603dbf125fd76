package sim

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// MoveFirstDisk puts a VM's first disk in another directory, as Storage DRS can. It returns the new file.
func (v *VCenter) MoveFirstDisk(reference string) (moved string, err error) {
	vm, err := v.vm(reference)
	if err != nil {
		return "", err
	}
	ctx := v.Context()
	defer ctx.Map.AcquireLock(ctx, vm)()
	devices := rewritten(vm, strings.NewReplacer()).Config.Hardware.Device
	disks := object.VirtualDeviceList(devices).SelectByType((*types.VirtualDisk)(nil))
	if len(disks) == 0 {
		return "", fmt.Errorf("%s has no disk", vm.Name)
	}
	backing := disks[0].GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	var file object.DatastorePath
	file.FromString(backing.FileName)
	root := ctx.Map.Get(*backing.Datastore).(*simulator.Datastore).Info.GetDatastoreInfo().Url
	directory := path.Dir(file.Path) + "_1"
	if err := os.MkdirAll(filepath.Join(root, directory), 0o700); err != nil {
		return "", err
	}
	for _, name := range []string{file.Path, strings.TrimSuffix(file.Path, ".vmdk") + "-flat.vmdk"} {
		if err := os.Rename(filepath.Join(root, name), filepath.Join(root, directory, path.Base(name))); err != nil {
			return "", err
		}
	}
	file.Path = path.Join(directory, path.Base(file.Path))
	backing.FileName = file.String()
	ctx.Update(vm, []types.PropertyChange{{Name: devicesPath, Val: devices}})
	return backing.FileName, nil
}
