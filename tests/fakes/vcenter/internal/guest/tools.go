package guest

import (
	"fmt"
	"net/netip"
	"reflect"
	"time"

	govmomi "github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	toolsRunning = string(types.VirtualMachineToolsRunningStatusGuestToolsRunning)
	toolsStopped = string(types.VirtualMachineToolsRunningStatusGuestToolsNotRunning)
	coreMHz      = 2000
)

// cpuAlarm is triggered while a guest's CPU is pegged.
var cpuAlarm = types.ManagedObjectReference{Type: "Alarm", Value: "alarm-cpu"}

func newCPUAlarm() *mo.Alarm {
	alarm := &mo.Alarm{}
	alarm.Self, alarm.Info.Alarm, alarm.Info.Name = cpuAlarm, cpuAlarm, "Virtual machine CPU usage"
	return alarm
}

// toolsState is what vCenter can tell about a guest. The zero value is a VM that is off.
type toolsState struct {
	bootTime  time.Time
	running   bool
	cpuPegged bool
	crowded   bool
	floating  string
	hostname  string
	nics      map[string][]netip.Prefix // by MAC; "" holds the first address of all
}

func primaryAddress(nics map[string][]netip.Prefix) string {
	if first := nics[""]; len(first) > 0 {
		return first[0].Addr().String()
	}
	return ""
}

// addresses configures the NICs: as the metadata says or, with none, by DHCP.
func (g *guest) addresses(current *boot, behaviour Behaviour) map[string][]netip.Prefix {
	nics := map[string][]netip.Prefix{}
	if behaviour.NoAddress {
		return nics
	}
	for i, mac := range current.vm.MACs {
		config := current.config.nics[mac]
		for _, static := range config.Addresses {
			nics[mac] = append(nics[mac], netip.MustParsePrefix(static))
		}
		if config.DHCP4 || current.config.nics == nil {
			nics[mac] = append(nics[mac], netip.PrefixFrom(g.fleet.lease(current.vm.Reference+mac), 24))
		}
		if i == 0 && behaviour.Address != "" {
			nics[mac] = []netip.Prefix{netip.PrefixFrom(netip.MustParseAddr(behaviour.Address), 24)}
		}
		if len(nics[""]) == 0 {
			nics[""] = nics[mac]
		}
	}
	return nics
}

// show writes the state to the VM, if it differs from the last one.
func (g *guest) show(state toolsState) {
	if reflect.DeepEqual(state, g.shown) {
		return
	}
	g.shown = state
	ctx := g.fleet.vcenter.Context()
	ctx.WithLock(g.vm, func() {
		if ctx.Map.Get(g.vm.Self) != nil {
			ctx.Update(g.vm, state.changes(g.vm))
		}
	})
}

func (s toolsState) changes(vm *simulator.VirtualMachine) []types.PropertyChange {
	status, legacy, guestState := toolsStopped, types.VirtualMachineToolsStatusToolsNotRunning, "notRunning"
	heartbeat := types.ManagedEntityStatusGray
	if s.running {
		status, legacy, guestState = toolsRunning, types.VirtualMachineToolsStatusToolsOk, "running"
		heartbeat = types.ManagedEntityStatusGreen
	}
	capacity := vm.Config.Hardware.NumCPU * coreMHz
	var usage int32
	var bootTime types.AnyType
	if !s.bootTime.IsZero() {
		usage, bootTime = capacity/20, s.bootTime
	}
	alarms := []types.AlarmState{}
	if s.cpuPegged {
		usage = capacity
		alarms = append(alarms, types.AlarmState{
			Key: "cpu", Entity: vm.Self, Alarm: cpuAlarm, OverallStatus: types.ManagedEntityStatusRed, Time: time.Now(),
		})
	}
	return []types.PropertyChange{
		{Name: "runtime.bootTime", Val: bootTime},
		{Name: "runtime.maxCpuUsage", Val: capacity},
		{Name: "guest.toolsRunningStatus", Val: status},
		{Name: "guest.toolsStatus", Val: legacy},
		{Name: "guest.guestState", Val: guestState},
		{Name: "guest.guestStateChangeSupported", Val: s.running},
		{Name: "guest.hostName", Val: s.hostname},
		{Name: "guest.ipAddress", Val: primaryAddress(s.nics)},
		{Name: "guest.net", Val: s.network(vm)},
		{Name: "guestHeartbeatStatus", Val: heartbeat},
		{Name: "summary.runtime.maxCpuUsage", Val: capacity},
		{Name: "summary.guest.toolsRunningStatus", Val: status},
		{Name: "summary.guest.hostName", Val: s.hostname},
		{Name: "summary.guest.ipAddress", Val: primaryAddress(s.nics)},
		{Name: "summary.quickStats.overallCpuUsage", Val: usage},
		{Name: "triggeredAlarmState", Val: alarms},
	}
}

func (s toolsState) network(vm *simulator.VirtualMachine) []types.GuestNicInfo {
	nics := []types.GuestNicInfo{}
	if s.crowded {
		for i := range 16 {
			nics = append(nics, types.GuestNicInfo{MacAddress: fmt.Sprintf("ee:ee:ee:ee:ee:%02x", i), DeviceConfigId: -1, Connected: true})
		}
		return nics
	}
	for i, device := range govmomi.VirtualDeviceList(vm.Config.Hardware.Device).SelectByType((*types.VirtualEthernetCard)(nil)) {
		card := device.(types.BaseVirtualEthernetCard).GetVirtualEthernetCard()
		nic := types.GuestNicInfo{MacAddress: card.MacAddress, DeviceConfigId: card.Key, Connected: s.running, IpConfig: &types.NetIpConfigInfo{}}
		prefixes := s.nics[nic.MacAddress]
		if i == 0 && s.floating != "" && len(prefixes) > 0 {
			prefixes = append([]netip.Prefix{netip.MustParsePrefix(s.floating + "/32")}, prefixes...)
		}
		for _, prefix := range prefixes {
			address := prefix.Addr().String()
			nic.IpAddress = append(nic.IpAddress, address)
			nic.IpConfig.IpAddress = append(nic.IpConfig.IpAddress, types.NetIpConfigInfoIpAddress{
				IpAddress: address, PrefixLength: int32(prefix.Bits()), State: "preferred",
			})
		}
		nics = append(nics, nic)
	}
	return nics
}

// tools is sent the calls in which the simulator would ignore the guest.
type tools struct {
	mo.ExtensibleManagedObject // the simulator holds only managed objects
	fleet                      *Fleet
}

var toolsReference = types.ManagedObjectReference{Type: "GuestTools", Value: "tools"}

func (t *tools) Reference() types.ManagedObjectReference { return toolsReference }

// RebootGuest begins a new boot.
func (t *tools) RebootGuest(ctx *simulator.Context, call *types.RebootGuest) soap.HasFault {
	if vm, exists := ctx.Map.Get(call.This).(*simulator.VirtualMachine); exists && !t.pass(call.This, reboot) {
		ctx.WithLock(vm, func() { t.fleet.power(vm) })
	}
	return &methods.RebootGuestBody{Res: &types.RebootGuestResponse{}}
}

// pass gives an order to a VM's container, and reports whether it has one.
func (t *tools) pass(vm types.ManagedObjectReference, given order) bool {
	t.fleet.mutex.Lock()
	defer t.fleet.mutex.Unlock()
	g := t.fleet.guests[vm]
	if t.fleet.script == "" || g == nil || g.boot == nil {
		return false
	}
	g.boot.order = given
	return true
}

// ShutdownGuest is that of a container, or of a stand-in which agrees and then carries on.
func (t *tools) ShutdownGuest(call *types.ShutdownGuest) soap.HasFault {
	t.pass(call.This, shutDown)
	return &methods.ShutdownGuestBody{Res: &types.ShutdownGuestResponse{}}
}
