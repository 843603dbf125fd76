package main

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/guest"
)

// boot powers on the VM "a" with a static address. An empty mac means the VM's own.
func (f *fixture) boot(mac, userData string) *object.VirtualMachine {
	vm := f.clone("a")
	if mac == "" {
		mac = f.vcenter.VMs()[0].MACs[0]
	}
	metadata := fmt.Sprintf(`{instance-id: a, local-hostname: a, network: {ethernets: {id0: {match: {macaddress: %q}, addresses: [198.51.100.7/24]}}}}`, mac)
	var spec types.VirtualMachineConfigSpec
	for key, value := range map[string]string{"guestinfo.metadata": metadata, "guestinfo.userdata": userData} {
		spec.ExtraConfig = append(spec.ExtraConfig,
			&types.OptionValue{Key: key, Value: base64.StdEncoding.EncodeToString([]byte(value))},
			&types.OptionValue{Key: key + ".encoding", Value: "base64"})
	}
	f.finish(vm.Reconfigure(f.ctx, spec))
	f.finish(vm.PowerOn(f.ctx))
	return vm
}

func (f *fixture) awaitAddress(address string) {
	f.Helper()
	f.eventually("the address "+address, func() bool { return f.vcenter.VMs()[0].Address == address })
}

func (f *fixture) behave(behaviour guest.Behaviour) {
	behaviour.VMs = "*"
	succeed(f.guests.Behave(behaviour))
}

func TestAGuestReportsWrongGuestinfo(t *testing.T) {
	for problem, wrong := range map[string]struct{ mac, userData string }{
		"has the MAC":                   {"00:50:56:00:00:01", "#cloud-config"},
		"guestinfo.userdata is missing": {"", ""},
		"not a cloud-config":            {"", base64.StdEncoding.EncodeToString([]byte("#cloud-config"))},
	} {
		t.Run(problem, func(t *testing.T) {
			f := setUp(t)
			f.boot(wrong.mac, wrong.userData)
			f.expect(strings.Contains(f.guests.Reports()[0].Problem, problem), problem, f.guests.Reports())
		})
	}
}

func TestAGuestTakesChangesAndLosesItsAddress(t *testing.T) {
	f := setUp(t)
	vm := f.boot("", "#cloud-config")
	f.awaitAddress("198.51.100.7")
	f.expect(f.guests.Reports()[0].Problem == "", "no problem", f.guests.Reports())
	f.behave(guest.Behaviour{Address: "203.0.113.9"})
	f.awaitAddress("203.0.113.9")
	f.behave(guest.Behaviour{NoAddress: true, UntilReboot: true})
	f.awaitAddress("")

	succeed(vm.RebootGuest(f.ctx))
	f.awaitAddress("203.0.113.9")
	succeed(vm.ShutdownGuest(f.ctx))
	f.awaitAddress("")
	f.expect(f.vcenter.VMs()[0].PowerState == "poweredOff", "it to be off")
}

func TestAStuckGuestNeedsAReset(t *testing.T) {
	f := setUp(t)
	vm := f.boot("", "#cloud-config")
	f.awaitAddress("198.51.100.7")
	f.behave(guest.Behaviour{ToolsSilent: true, CPUPegged: true, UntilReboot: true})
	f.awaitAddress("")
	var seen mo.VirtualMachine
	succeed(vm.Properties(f.ctx, vm.Reference(), []string{"summary"}, &seen))
	f.expect(seen.Summary.QuickStats.OverallCpuUsage == seen.Summary.Runtime.MaxCpuUsage, "a pegged CPU", seen.Summary)
	err := vm.RebootGuest(f.ctx)
	f.expect(fault.Is(err, &types.ToolsUnavailable{}), "ToolsUnavailable", err)

	f.finish(vm.Reset(f.ctx))
	f.awaitAddress("198.51.100.7")
	f.expect(f.guests.Reports()[0].Boots == 2, "a second boot", f.guests.Reports())
}

func TestAGuestCanIgnoreAShutdown(t *testing.T) {
	f := setUp(t)
	f.behave(guest.Behaviour{IgnoreShutdown: true})
	vm := f.boot("", "#cloud-config")
	f.awaitAddress("198.51.100.7")
	succeed(vm.ShutdownGuest(f.ctx))
	// A shutdown would hold the VM's lock until it was off.
	f.expect(f.vcenter.VMs()[0].PowerState == "poweredOn", "it to run on")
}
