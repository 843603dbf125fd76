package guest

import (
	"bytes"
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// toolsInterval is how often a container is asked for its addresses.
const toolsInterval = time.Second

// order is what VMware Tools have been asked to do.
type order int

const (
	noOrder order = iota
	shutDown
	reboot
)

// BootContainers has every VM boot a real operating system, by tests/nodes/node.
// It must be called before any VM is powered on.
func (f *Fleet) BootContainers(script string) { f.script = script }

// stepContainer brings the container in line with the VM's power, and the Tools fields with the container.
func (g *guest) stepContainer(current *boot) error {
	if g.contained != nil && g.contained != current {
		if _, err := g.contained.container(g.fleet.script, "kill"); err != nil {
			return err
		}
		g.contained = nil
	}
	if current == nil {
		g.show(toolsState{})
		return nil
	}
	if g.contained == nil {
		g.contained = current
		if _, err := current.container(g.fleet.script, "start", current.vm.MACs[0], current.vm.ExtraConfig[sim.KubernetesVersion]); err != nil {
			g.fleet.mutex.Lock()
			defer g.fleet.mutex.Unlock()
			g.report.Problem = err.Error()
			return err
		}
	}

	g.fleet.mutex.Lock()
	ordered := current.order
	g.fleet.mutex.Unlock()
	printed, stopped := current.container(g.fleet.script, "addresses")
	if stopped != nil {
		g.halt(ordered)
		return nil
	}
	g.show(toolsState{bootTime: current.at, running: true, hostname: current.config.hostname, nics: current.nics(printed)})
	if ordered != noOrder && !current.isStopping {
		current.isStopping = true
		_, err := current.container(g.fleet.script, "shut-down")
		return err
	}
	return nil
}

// halt follows the end of the operating system with another boot, or with the VM's power.
func (g *guest) halt(ordered order) {
	ctx := g.fleet.vcenter.Context()
	ctx.WithLock(g.vm, func() {
		if ordered == reboot {
			g.fleet.power(g.vm)
			return
		}
		off := types.VirtualMachinePowerStatePoweredOff
		ctx.Update(g.vm, []types.PropertyChange{{Name: "runtime.powerState", Val: off}, {Name: "summary.runtime.powerState", Val: off}})
	})
}

func (b *boot) nics(printed string) map[string][]netip.Prefix {
	nics := map[string][]netip.Prefix{}
	for word := range strings.FieldsSeq(printed) {
		if prefix, err := netip.ParsePrefix(word); err == nil {
			nics[""] = append(nics[""], prefix)
			nics[b.vm.MACs[0]] = nics[""]
		}
	}
	return nics
}

// container runs a command of the script, with the guestinfo of this boot as its input.
func (b *boot) container(script, command string, arguments ...string) (string, error) {
	var guestinfo, complaints bytes.Buffer
	for key, value := range b.vm.ExtraConfig {
		if strings.HasPrefix(key, "guestinfo.") && value != "" {
			fmt.Fprintln(&guestinfo, key, value)
		}
	}
	run := exec.Command(script, append([]string{command, b.vm.Name}, arguments...)...)
	run.Stdin, run.Stderr = &guestinfo, &complaints
	printed, err := run.Output()
	if err != nil {
		return "", fmt.Errorf("node %s %s: %w: %s", command, b.vm.Name, err, &complaints)
	}
	return string(printed), nil
}
