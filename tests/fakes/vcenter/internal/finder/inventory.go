// Package finder makes awkward inventories, and asks govmomi's Finder about them.
package finder

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// names repeat across folders. Some are patterns for others, and some are what vCenter escapes.
var names = []string{
	"a", "ab", "b", "a*", "a?", "[ab]", "[prod] web", "a%2fb", "50%25", "c%5cd", "x y", "é", ".dot",
	"vm", "host", "network", "Resources", "DC0", "a-1", "lan 192.0.2.0%2f24",
}

type builder struct {
	ctx     context.Context
	vcenter *sim.VCenter
	client  *vim25.Client
	random  *rand.Rand
	made    int
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// must stops the building, which Cases reports as an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *builder) result(task *object.Task, err error) types.ManagedObjectReference {
	made, _ := must(must(task, err).WaitForResult(b.ctx)).Result.(types.ManagedObjectReference)
	return made
}

// plainName is one that the simulator takes as it is. The object gets its real one from rename.
func (b *builder) plainName() string {
	b.made++
	return fmt.Sprint("made", b.made, "x", b.random.Uint32())
}

func (b *builder) rename(reference types.ManagedObjectReference, name string) {
	ctx := b.vcenter.Context()
	renamed := ctx.Map.Get(reference)
	ctx.WithLock(renamed, func() {
		renamed.(mo.Entity).Entity().Name = name
		if network, is := renamed.(*mo.Network); is {
			network.Name = name
		} else if group, is := renamed.(*simulator.DistributedVirtualPortgroup); is {
			group.Name = name
		} else if store, is := renamed.(*simulator.Datastore); is {
			store.Name = name
		}
	})
}

func (b *builder) nameAtRandom(reference types.ManagedObjectReference) {
	b.rename(reference, pick(b.random, names))
}

// folders returns the top, and a few more at various depths below it.
func (b *builder) folders(top *object.Folder, count int) []*object.Folder {
	all := []*object.Folder{top}
	for range count {
		folder := must(pick(b.random, all).CreateFolder(b.ctx, b.plainName()))
		b.nameAtRandom(folder.Reference())
		all = append(all, folder)
	}
	return all
}

// fill adds some of each kind of object to a datacenter.
func (b *builder) fill(datacenter *object.Datacenter) {
	tops := must(datacenter.Folders(b.ctx))
	hostFolders, networkFolders := b.folders(tops.HostFolder, 2), b.folders(tops.NetworkFolder, 2)
	vmFolders := b.folders(tops.VmFolder, 6)
	b.folders(tops.DatastoreFolder, 1)
	for range 2 {
		cluster := must(pick(b.random, hostFolders).CreateCluster(b.ctx, b.plainName(), types.ClusterConfigSpecEx{}))
		host := object.NewHostSystem(b.client, b.result(cluster.AddHost(b.ctx, types.HostConnectSpec{HostName: b.plainName()}, true, nil, nil)))
		pools := []*object.ResourcePool{must(cluster.ResourcePool(b.ctx))}
		for range 3 {
			pools = append(pools, must(pick(b.random, pools).Create(b.ctx, b.plainName(), types.DefaultResourceConfigSpec())))
		}
		store := b.plainName()
		if err := b.vcenter.AddDatastore(b.ctx, sim.Datastore{Name: store, Host: host.Reference().String(), FreeGiB: 100}); err != nil {
			panic(err)
		}
		for range 3 {
			spec := types.VirtualMachineConfigSpec{Name: b.plainName(), Files: &types.VirtualMachineFileInfo{VmPathName: "[" + store + "]"}}
			b.nameAtRandom(b.result(pick(b.random, vmFolders).CreateVM(b.ctx, spec, pick(b.random, pools), host)))
		}
		b.addNetworks(datacenter, pick(b.random, networkFolders), host)
		b.nameAtRandom(must(find.NewFinder(b.client).SetDatacenter(datacenter).Datastore(b.ctx, store)).Reference())
		b.nameAtRandom(cluster.Reference())
		for _, pool := range pools[1:] {
			b.nameAtRandom(pool.Reference())
		}
	}
}

// addNetworks gives a host a switch with port groups, and a standard network with a bare slash in its name.
func (b *builder) addNetworks(datacenter *object.Datacenter, folder *object.Folder, host *object.HostSystem) {
	config := &types.VMwareDVSConfigSpec{DVSConfigSpec: types.DVSConfigSpec{Name: b.plainName()}}
	dvs := object.NewDistributedVirtualSwitch(b.client, b.result(folder.CreateDVS(b.ctx, types.DVSCreateSpec{ConfigSpec: config})))
	member := types.DistributedVirtualSwitchHostMemberConfigSpec{Operation: "add", Host: host.Reference()}
	b.result(dvs.Reconfigure(b.ctx, &types.VMwareDVSConfigSpec{DVSConfigSpec: types.DVSConfigSpec{Host: []types.DistributedVirtualSwitchHostMemberConfigSpec{member}}}))
	finder := find.NewFinder(b.client).SetDatacenter(datacenter)
	for range 3 {
		name := b.plainName()
		b.result(dvs.AddPortgroup(b.ctx, []types.DVPortgroupConfigSpec{{Name: name, Type: "earlyBinding"}}))
		b.nameAtRandom(must(finder.Network(b.ctx, name)).Reference())
	}
	b.nameAtRandom(dvs.Reference())

	name := b.plainName()
	if err := must(host.ConfigManager().NetworkSystem(b.ctx)).AddPortGroup(b.ctx, types.HostPortGroupSpec{Name: name, VswitchName: "vSwitch0"}); err != nil {
		panic(err)
	}
	b.rename(must(finder.Network(b.ctx, name)).Reference(), strings.ReplaceAll(pick(b.random, []string{"a%2fb", "lan 192.0.2.0%2f24", "ab"}), "%2f", "/"))
}
