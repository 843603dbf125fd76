package sim

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// ReplicaOrder asks for copies of a running VM, far faster than clones would come.
type ReplicaOrder struct {
	// Model is the reference of a VM with one NIC and an address.
	Model string
	Names []string
	// Strangers makes them other people's VMs, of a real size.
	Strangers bool
}

// Replicate puts VMs straight into the inventory, beside their model. They differ from
// it in name, reference, UUIDs, MAC and address, and have neither files nor a guest.
func (v *VCenter) Replicate(order ReplicaOrder) ([]VM, error) {
	live, err := v.vm(order.Model)
	if err != nil {
		return nil, err
	}
	ctx := v.Context()
	var model *simulator.VirtualMachine
	ctx.WithLock(live, func() { model = rewritten(live, strings.NewReplacer()) })
	model.RecentTask = nil
	old := Describe(model)
	if len(old.MACs) != 1 || old.Address == "" {
		return nil, fmt.Errorf("%s needs one NIC and an address", old.Name)
	}
	if order.Strangers {
		estrange(model)
	}
	folder := ctx.Map.Get(*model.Parent).(*simulator.Folder)
	pool := ctx.Map.Get(*model.ResourcePool).(*simulator.ResourcePool)
	host := ctx.Map.Get(*model.Runtime.Host).(*simulator.HostSystem)

	made := []VM{}
	for _, name := range order.Names {
		n := v.replicas.Add(1)
		if n > math.MaxUint16 {
			return nil, errors.New("198.19.0.0/16 has no address left for a replica")
		}
		renamed := strings.NewReplacer(
			old.Name, name,
			old.Reference, fmt.Sprint("vm-", 10_000_000+n), // beyond the numbers that the simulator will reach
			old.BIOSUUID, uuid.NewString(),
			old.InstanceUUID, uuid.NewString(),
			old.MACs[0], fmt.Sprintf("02:00:00:00:%02x:%02x", n>>8, n&0xff),
			old.Address, fmt.Sprintf("198.19.%d.%d", n>>8, n&0xff),
		)
		vm := rewritten(model, renamed)
		rewriteMetadata(vm, renamed)
		described := Describe(vm)
		clear(described.ExtraConfig)
		made = append(made, described)
		ctx.Map.AppendReference(ctx, folder, &folder.ChildEntity, vm.Self)
		ctx.Map.AppendReference(ctx, pool, &pool.Vm, vm.Self)
		ctx.Map.AppendReference(ctx, host, &host.Vm, vm.Self)
		ctx.Map.PutEntity(folder, vm)
		if order.Strangers {
			v.strangers.add(vm)
		}
	}
	return made, nil
}

// DestroyRunning starts to destroy a VM with no power-off before it, so that
// a watcher has nothing but the destruction to go by.
func (v *VCenter) DestroyRunning(ctx context.Context, reference string) error {
	vm, err := v.vm(reference)
	if err != nil {
		return err
	}
	v.Context().WithLock(vm, func() { vm.Runtime.PowerState = types.VirtualMachinePowerStatePoweredOff })
	_, err = object.NewVirtualMachine(v.Client, vm.Self).Destroy(ctx)
	return err
}

func (v *VCenter) vm(reference string) (*simulator.VirtualMachine, error) {
	vm, exists := v.Registry.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: reference}).(*simulator.VirtualMachine)
	if !exists {
		return nil, fmt.Errorf("there is no VM %q", reference)
	}
	return vm, nil
}

func rewriteMetadata(vm *simulator.VirtualMachine, renamed *strings.Replacer) {
	for _, option := range vm.Config.ExtraConfig {
		if option := option.GetOptionValue(); option.Key == "guestinfo.metadata" {
			if text, err := base64.StdEncoding.DecodeString(fmt.Sprint(option.Value)); err == nil {
				option.Value = base64.StdEncoding.EncodeToString([]byte(renamed.Replace(string(text))))
			}
		}
	}
}

// rewritten returns a deep copy, with the replacements made in every string.
func rewritten(vm *simulator.VirtualMachine, renamed *strings.Replacer) *simulator.VirtualMachine {
	detach(reflect.ValueOf(&vm).Elem(), renamed)
	return vm
}

// detach makes a shallow copy deep, but for its maps and unexported fields.
func detach(value reflect.Value, renamed *strings.Replacer) {
	if !value.CanSet() || value.Kind() != reflect.Struct && value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.String:
		if text := renamed.Replace(value.String()); text != value.String() {
			value.SetString(text)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			detach(value.Field(i), renamed)
		}
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.Zero(value.Type()), value))
		for i := range value.Len() {
			detach(value.Index(i), renamed)
		}
	case reflect.Pointer, reflect.Interface:
		own := reflect.New(value.Elem().Type())
		own.Elem().Set(value.Elem())
		detach(own.Elem(), renamed)
		if value.Kind() == reflect.Interface {
			own = own.Elem()
		}
		value.Set(own)
	}
}
