package finder

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/list"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// Order asks for an inventory, and for so many locators to be tried on it.
type Order struct {
	Seed  uint64
	Tries int
}

// Case is a locator with which the Finder singles out an object, in the datacenter DC0.
type Case struct {
	Kind      string `json:"kind"`
	Locator   string `json:"locator"`
	Reference string `json:"reference"`
}

// Cases adds to the inventory, and returns those of its tries for which the Finder had one usable answer.
func Cases(ctx context.Context, vcenter *sim.VCenter, order Order) (cases []Case, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("building the inventory: %v", cause)
		}
	}()
	b := &builder{ctx: ctx, vcenter: vcenter, client: vcenter.Client, random: rand.New(rand.NewPCG(order.Seed, 0))}
	finder := find.NewFinder(b.client, false)
	home := must(finder.Datacenter(ctx, "/DC0"))
	b.fill(home)
	far := must(b.folders(object.NewRootFolder(b.client), 1)[1].CreateDatacenter(ctx, b.plainName()))
	b.fill(far)
	b.nameAtRandom(far.Reference())
	vcenter.Touch()
	finder.SetDatacenter(home)

	paths := b.paths(object.NewRootFolder(b.client).Reference(), nil)
	for range order.Tries {
		target := pick(b.random, paths)
		tried := Case{Kind: kinds[target.object.Type], Locator: b.spelling(target.names)}
		if b.random.IntN(8) == 0 {
			tried.Kind = pick(b.random, []string{"pool", "folder", "network"})
		}
		if found := b.ask(finder, tried); found != nil && tried.Locator != "" && !isGuess(paths, tried, found) {
			tried.Reference = found.Reference().Value
			cases = append(cases, tried)
		}
	}
	return cases, nil
}

// isGuess says whether the Finder chose among objects of one path. For a locator that ends in "...",
// it asks vCenter for the rest, and the simulator answers with the first of them.
func isGuess(paths []route, tried Case, found object.Reference) bool {
	if !strings.HasSuffix(tried.Locator, "/...") {
		return false
	}
	return slices.ContainsFunc(paths, func(own route) bool {
		return own.object == found.Reference() && slices.ContainsFunc(paths, func(other route) bool {
			return other.object != own.object && slices.Equal(other.names, own.names)
		})
	})
}

// kinds has a compute cluster stand for its pool.
var kinds = map[string]string{
	"Folder": "folder", "VirtualMachine": "vm", "Datastore": "datastore", "ResourcePool": "pool",
	"ClusterComputeResource": "pool", "Network": "network", "DistributedVirtualPortgroup": "network",
}

// ask leaves out what no clone could use: a switch, a folder that is not for VMs, and the orphan.
func (b *builder) ask(finder *find.Finder, tried Case) object.Reference {
	var found object.Reference
	var err error
	switch tried.Kind {
	case "folder":
		found, err = finder.Folder(b.ctx, tried.Locator)
	case "vm":
		found, err = finder.VirtualMachine(b.ctx, tried.Locator)
	case "datastore":
		found, err = finder.Datastore(b.ctx, tried.Locator)
	case "pool":
		found, err = finder.ResourcePool(b.ctx, tried.Locator)
	case "network":
		found, err = finder.Network(b.ctx, tried.Locator)
	}
	if err != nil || found == nil {
		return nil
	}
	switch held := b.vcenter.Registry.Get(found.Reference()).(type) {
	case *simulator.Folder:
		if !slices.Contains(held.ChildType, "VirtualMachine") {
			return nil
		}
	case *simulator.VirtualMachine:
		if held.Name == sim.Orphan {
			return nil
		}
	case *simulator.DistributedVirtualSwitch:
		return nil
	}
	return found
}

type route struct {
	object types.ManagedObjectReference
	names  []string
}

// paths lists every way down to every object, as `govc ls` shows them: a port group is also below
// its switch and its clusters, and a VM below its host.
func (b *builder) paths(from types.ManagedObjectReference, above []string) (all []route) {
	for _, child := range b.children(from) {
		names := append(slices.Clone(above), child.name)
		if kinds[child.object.Type] != "" {
			all = append(all, route{child.object, names})
		}
		all = append(all, b.paths(child.object, names)...)
	}
	return all
}

type entry struct {
	object types.ManagedObjectReference
	name   string
}

func (b *builder) children(of types.ManagedObjectReference) (entries []entry) {
	lister := list.Lister{Collector: property.DefaultCollector(b.client), Reference: of}
	elements, _ := lister.List(b.ctx) // a leaf cannot be listed
	for _, element := range elements {
		entries = append(entries, entry{element.Object.Reference(), element.Path})
	}
	return entries
}

// spelling writes a path, or some end of it, in one of the ways that people do.
func (b *builder) spelling(names []string) string {
	parts := slices.Clone(names[b.random.IntN(len(names)):])
	if b.random.IntN(3) == 0 {
		parts = slices.Clone(names)
	}
	for i, name := range parts {
		letters := []rune(name)
		switch b.random.IntN(14) {
		case 0:
			parts[i] = "*"
		case 1:
			parts[i] = string(letters[:1]) + "*"
		case 2:
			parts[i] = "?" + string(letters[1:])
		case 3:
			parts[i] = pick(b.random, []string{"[a-z]", "[^a]", "[\\" + string(letters[:1]) + "Q]"}) + string(letters[1:])
		case 4, 5, 6:
			parts[i] = strings.NewReplacer("[", `\[`, "*", `\*`, "?", `\?`).Replace(name)
		}
	}
	locator := strings.Join(parts, "/")
	if len(parts) == len(names) && b.random.IntN(4) > 0 {
		locator = "/" + locator
	}
	return pick(b.random, []string{"", "", "", "", "", "", "./", "x/../"}) + locator + pick(b.random, []string{"", "", "", "", "", "", "", "/", "/...", "/*"})
}
