package sim

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// Role is what the product's accounts may do.
type Role struct {
	Privileges []string `json:"privileges"`
	// Everywhere grants it from the root folder down, and not only in the datacenter DC0.
	Everywhere bool `json:"everywhere"`
	// Unreadable holds the inventory paths of objects on which it is taken away.
	Unreadable []string `json:"unreadable"`

	unreadable []types.ManagedObjectReference
}

var permissionsReference = types.ManagedObjectReference{Type: "Permissions", Value: "permissions"}

// permissions enforces a role, which the simulator does not. With none, everything is allowed.
type permissions struct {
	mo.ExtensibleManagedObject // the simulator holds only managed objects
	noLock

	registry *simulator.Registry
	role     atomic.Pointer[Role]
}

func (p *permissions) Reference() types.ManagedObjectReference { return permissionsReference }

// Grant replaces the role of every account but the administrator's and another provider's.
func (v *VCenter) Grant(ctx context.Context, role Role) error {
	for _, path := range role.Unreadable {
		found, err := object.NewSearchIndex(v.Client).FindByInventoryPath(ctx, path)
		if err != nil || found == nil {
			return &unknownPath{path}
		}
		role.unreadable = append(role.unreadable, found.Reference())
	}
	v.permissions.role.Store(&role)
	v.Touch()
	return nil
}

type unknownPath struct{ path string }

func (e *unknownPath) Error() string { return "nothing is at " + e.path }

// Lacks returns the first of these privileges that the product's accounts do not have, or "".
func (v *VCenter) Lacks(privileges ...string) string {
	return v.permissions.role.Load().lacks(privileges)
}

func (r *Role) lacks(privileges []string) string {
	for _, privilege := range privileges {
		if r != nil && !slices.Contains(r.Privileges, privilege) && !strings.HasPrefix(privilege, "System.") {
			return privilege
		}
	}
	return ""
}

func (p *permissions) roleOf(ctx *simulator.Context) *Role {
	if user := ctx.Session.UserName; user == Admin || user == capv || user == "" {
		return nil
	}
	return p.role.Load()
}

// mayRead is true of whatever is not an entity.
func (p *permissions) mayRead(role *Role, reference types.ManagedObjectReference) bool {
	entity, isEntity := p.registry.Get(reference).(mo.Entity)
	for isEntity && role != nil {
		own := entity.Entity()
		switch {
		case slices.Contains(role.unreadable, own.Self):
			return false
		case own.Self.Type == "Datacenter":
			return role.Everywhere || own.Name == "DC0"
		case own.Parent == nil:
			return role.Everywhere || own.Self.Type != "Folder"
		}
		entity, isEntity = p.registry.Get(*own.Parent).(mo.Entity)
	}
	return true
}

func (p *permissions) onCall(ctx *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	role := p.roleOf(ctx)
	if role == nil {
		return nil
	}
	if call.Name == "HasPrivilegeOnEntities" {
		call.This = permissionsReference
		return nil
	}
	if !p.mayRead(role, call.This) {
		return denial(call.This, "System.View")
	}
	source, _ := ctx.Map.Get(call.This).(*simulator.VirtualMachine)
	if lacking := role.lacks(privilegesFor(call, source)); lacking != "" {
		return denial(call.This, lacking)
	}
	return nil
}

func denial(on types.ManagedObjectReference, privilege string) types.BaseMethodFault {
	return &types.NoPermission{Object: &on, PrivilegeId: privilege}
}

// HasPrivilegeOnEntities is found by the simulator through reflection.
func (p *permissions) HasPrivilegeOnEntities(ctx *simulator.Context, call *types.HasPrivilegeOnEntities) soap.HasFault {
	role, reply := p.roleOf(ctx), &types.HasPrivilegeOnEntitiesResponse{}
	for _, entity := range call.Entity {
		if !p.mayRead(role, entity) {
			return &methods.HasPrivilegeOnEntitiesBody{Fault_: simulator.Fault("", denial(entity, "System.Read"))}
		}
		answer := types.EntityPrivilege{Entity: entity}
		for _, id := range call.PrivId {
			granted := types.PrivilegeAvailability{PrivId: id, IsGranted: role.lacks([]string{id}) == ""}
			answer.PrivAvailability = append(answer.PrivAvailability, granted)
		}
		reply.Returnval = append(reply.Returnval, answer)
	}
	return &methods.HasPrivilegeOnEntitiesBody{Res: reply}
}
