package guest

import (
	"log"
	"time"

	"github.com/vmware/govmomi/simulator"

	"mooring.test/vcenter/internal/sim"
)

const (
	// leaseInterval is shorter than the kubelet's 10 s, so that scenarios can shorten their timeouts.
	leaseInterval = 3 * time.Second
	retryInterval = time.Second
)

// guest is the operating system of one VM.
type guest struct {
	fleet  *Fleet
	vm     *simulator.VirtualMachine
	wakeUp chan struct{}

	// Guarded by the fleet's mutex.
	boot    *boot // nil while powered off
	report  Report
	running bool

	// Used by run alone.
	shown toolsState
	node  *node
	// contained is the boot that has a container.
	contained *boot
}

// boot is the time from one power-on or reboot to the next change of power.
type boot struct {
	at      time.Time
	first   bool
	vm      sim.VM
	config  bootConfig
	cluster *Cluster // nil if guestinfo is wrong, or names no known cluster

	// Of a container. The order is guarded by the fleet's mutex.
	order      order
	isStopping bool
}

// begin reads guestinfo as it is at this instant: what comes later is too late.
func (g *guest) begin(vm sim.VM) {
	config, err := readBootConfig(vm, g.fleet.installed[vm.InstanceUUID])
	g.boot = &boot{at: time.Now(), first: g.report.Boots == 0, vm: vm, config: config}
	g.report.VM, g.report.Hostname, g.report.Format = vm.Name, config.hostname, config.format
	g.report.Boots++
	if err != nil {
		log.Printf("guest %s: %v", vm.Name, err)
		g.report.Problem = err.Error()
	} else {
		g.fleet.installed[vm.InstanceUUID] = config
		g.boot.cluster = g.fleet.clusters[config.endpoint()]
	}
	if !g.running {
		g.running = true
		go g.run()
	}
}

func (g *guest) wake() {
	select {
	case g.wakeUp <- struct{}{}:
	default:
	}
}

// run follows the VM until it is off and its Node says so.
func (g *guest) run() {
	for {
		g.fleet.mutex.Lock()
		current := g.boot
		g.fleet.mutex.Unlock()

		// A guest with no Lease to renew has nothing to do until it is woken.
		var next <-chan time.Time
		err := g.step(current)
		if err != nil {
			log.Printf("guest %s: %v", g.vm.Self.Value, err)
			next = time.After(retryInterval)
		} else if g.node != nil {
			next = time.After(leaseInterval)
		} else if g.contained != nil {
			next = time.After(toolsInterval)
		}
		if current == nil && err == nil && g.retire() {
			return
		}
		select {
		case <-g.wakeUp:
		case <-next:
		}
	}
}

func (g *guest) retire() bool {
	g.fleet.mutex.Lock()
	defer g.fleet.mutex.Unlock()
	g.running = g.boot != nil
	return !g.running
}

// step brings the Tools fields and the Node in line with the boot and the behaviour.
func (g *guest) step(current *boot) error {
	if g.fleet.script != "" {
		return g.stepContainer(current)
	}
	if current == nil {
		g.show(toolsState{})
		return g.node.fallSilent()
	}
	behaviour := g.fleet.behaviourOf(current.vm.Name)
	if left := time.Duration(behaviour.BootMillis)*time.Millisecond - time.Since(current.at); left > 0 {
		time.AfterFunc(left, g.wake)
		return nil
	}
	nics := g.addresses(current, behaviour)
	state := toolsState{bootTime: current.at, cpuPegged: behaviour.CPUPegged, crowded: behaviour.Crowded, floating: behaviour.FloatingAddress}
	if !behaviour.ToolsSilent {
		state.running, state.hostname, state.nics = true, current.config.hostname, nics
	}
	g.show(state)

	address := primaryAddress(nics)
	if current.cluster == nil || address == "" || behaviour.HoldNode {
		return g.node.fallSilent()
	}
	if g.node == nil || g.node.boot != current {
		g.node = newNode(current, behaviour.Domain)
	}
	return g.node.heartbeat(address, !behaviour.HoldProviderID)
}
