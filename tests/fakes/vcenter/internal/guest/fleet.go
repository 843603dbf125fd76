// Package guest stands in for the operating system of each powered-on VM. It
// knows only what a real one would: its VM, and the cluster that it joins.
package guest

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// Behaviour is how the guests of some VMs depart from a healthy one.
type Behaviour struct {
	// VMs is a glob of VM names. The newest behaviour that matches applies.
	VMs         string `json:"vms"`
	NoAddress   bool   `json:"noAddress"`
	Address     string `json:"address"`
	ToolsSilent bool   `json:"toolsSilent"`
	// Crowded has pods' interfaces push the adapters out of those that Tools list.
	Crowded bool `json:"crowded"`
	// FloatingAddress comes before the first adapter's own.
	FloatingAddress string `json:"floatingAddress"`
	CPUPegged       bool   `json:"cpuPegged"`
	IgnoreShutdown  bool   `json:"ignoreShutdown"`
	HoldNode        bool   `json:"holdNode"`
	HoldProviderID  bool   `json:"holdProviderId"`
	// BootMillis is how long VMware Tools take to start.
	BootMillis int `json:"bootMillis"`
	// Domain makes the Node's name fully qualified.
	Domain string `json:"domain"`
	// UntilReboot ends the behaviour when a matching guest boots again.
	UntilReboot bool `json:"untilReboot"`
}

func (b Behaviour) matches(vm string) bool {
	matches, _ := path.Match(b.VMs, vm)
	return matches
}

// Report is what a guest has done so far.
type Report struct {
	VM       string `json:"vm"`
	Boots    int    `json:"boots"`
	Hostname string `json:"hostname"`
	Format   string `json:"format"`
	// Problem is what was wrong with guestinfo at a boot.
	Problem string `json:"problem"`
}

// Fleet runs the guests of one vCenter.
type Fleet struct {
	vcenter *sim.VCenter
	// script is empty if the guests are stand-ins.
	script string

	mutex      sync.Mutex
	guests     map[types.ManagedObjectReference]*guest
	behaviours []Behaviour
	clusters   map[string]*Cluster
	leases     map[string]netip.Addr
	// installed is the configuration of each VM's last boot that came up. It is on the disk, so it
	// goes by instance UUID, which outlasts a new registration.
	installed map[string]bootConfig
}

// Start begins to follow the simulator's power changes.
func Start(vcenter *sim.VCenter) *Fleet {
	f := &Fleet{
		vcenter:   vcenter,
		guests:    map[types.ManagedObjectReference]*guest{},
		clusters:  map[string]*Cluster{},
		leases:    map[string]netip.Addr{},
		installed: map[string]bootConfig{},
	}
	vcenter.Registry.AddHandler(&sim.Observer{Name: "guests", Updated: f.onUpdate})
	vcenter.Registry.Put(&tools{fleet: f})
	vcenter.Registry.Put(newCPUAlarm())
	vcenter.Intercept(f.onCall)
	return f
}

// Behave changes running guests at once, and later ones as they boot.
func (f *Fleet) Behave(behaviour Behaviour) error {
	if _, err := path.Match(behaviour.VMs, ""); err != nil || behaviour.VMs == "" {
		return fmt.Errorf("vms %q is not a glob", behaviour.VMs)
	}
	if _, err := netip.ParseAddr(behaviour.Address); err != nil && behaviour.Address != "" {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.behaviours = append(f.behaviours, behaviour)
	for _, g := range f.guests {
		g.wake()
	}
	return nil
}

// AddCluster lets guests join a workload cluster.
func (f *Fleet) AddCluster(cluster *Cluster) error {
	if err := cluster.connect(); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.clusters[cluster.Endpoint] = cluster
	return nil
}

// Reports covers every guest that ever booted.
func (f *Fleet) Reports() []Report {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	reports := []Report{}
	for _, g := range f.guests {
		reports = append(reports, g.report)
	}
	return reports
}

func (f *Fleet) onUpdate(ctx *simulator.Context, object types.ManagedObjectReference, changes []types.PropertyChange) {
	for _, change := range changes {
		if change.Name != "runtime.powerState" {
			continue
		}
		if vm, isVM := ctx.Map.Get(object).(*simulator.VirtualMachine); isVM {
			f.power(vm)
		}
	}
}

// onCall gives the guest its say in the calls that go through VMware Tools.
func (f *Fleet) onCall(ctx *simulator.Context, call *simulator.Method) (fault types.BaseMethodFault) {
	if call.Name != "ShutdownGuest" && call.Name != "RebootGuest" {
		return nil
	}
	vm, isVM := ctx.Map.Get(call.This).(*simulator.VirtualMachine)
	if !isVM {
		return nil
	}
	ctx.WithLock(vm, func() {
		switch {
		case vm.Runtime.PowerState != types.VirtualMachinePowerStatePoweredOn:
		case vm.Guest.ToolsRunningStatus != toolsRunning:
			fault = &types.ToolsUnavailable{}
		case call.Name == "RebootGuest" || f.script != "" || f.behaviourOf(vm.Name).IgnoreShutdown:
			call.This = toolsReference
		}
	})
	return fault
}

// power ends the VM's current boot, and begins another if it is on. The VM is locked.
func (f *Fleet) power(vm *simulator.VirtualMachine) {
	on := vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn && !f.vcenter.IsHalted(vm.Self)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	g := f.guests[vm.Self]
	if g == nil {
		if !on {
			return
		}
		g = &guest{fleet: f, vm: vm, wakeUp: make(chan struct{}, 1)}
		f.guests[vm.Self] = g
	}
	g.boot = nil
	if on {
		if g.report.Boots > 0 {
			f.behaviours = slices.DeleteFunc(f.behaviours, func(b Behaviour) bool { return b.UntilReboot && b.matches(vm.Name) })
		}
		g.begin(sim.Describe(vm))
	}
	g.wake()
}

func (f *Fleet) behaviourOf(vm string) Behaviour {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, behaviour := range slices.Backward(f.behaviours) {
		if behaviour.matches(vm) {
			return behaviour
		}
	}
	return Behaviour{}
}

// lease is the DHCP server: a NIC keeps its address, and none is used twice.
func (f *Fleet) lease(nic string) netip.Addr {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if _, leased := f.leases[nic]; !leased {
		const first, small = 10, 240
		n := len(f.leases)
		f.leases[nic] = netip.AddrFrom4([4]byte{192, 0, 2, byte(first + n)})
		if n >= small {
			f.leases[nic] = netip.AddrFrom4([4]byte{198, 18 + byte(n>>16&1), byte(n >> 8), byte(n)})
		}
	}
	return f.leases[nic]
}
