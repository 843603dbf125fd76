package sim

import (
	"slices"
	"strings"
	"sync"

	"github.com/vmware/govmomi/pbm"
	"github.com/vmware/govmomi/pbm/methods"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// vvolPolicy is the id of "VVol No Requirements Policy".
const vvolPolicy = "f4e5bade-15a2-4805-bf8e-52318c4ce443"

// encryptionPolicy is the id of "VM Encryption Policy", which has a data service.
const encryptionPolicy = "4d5f673c-536f-11e6-beb8-9e71128cae77"

func profileID(profile types.BaseVirtualMachineProfileSpec) string {
	if defined, is := profile.(*types.VirtualMachineDefinedProfileSpec); is {
		return defined.ProfileId
	}
	return ""
}

// homePolicies remembers the policy of each VM's own files, which the simulator drops.
type homePolicies struct {
	inventory      *simulator.Registry
	byInstanceUUID sync.Map
}

func (h *homePolicies) onCall(_ *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	switch body := call.Body.(type) {
	case *types.CloneVM_Task:
		if config := body.Spec.Config; config != nil {
			h.remember(config.InstanceUuid, slices.Concat(body.Spec.Location.Profile, config.VmProfile))
		}
	case *types.ReconfigVM_Task:
		h.remember(h.instanceUUID(call.This.Value), body.Spec.VmProfile)
	}
	return nil
}

func (h *homePolicies) remember(instance string, profiles []types.BaseVirtualMachineProfileSpec) {
	for _, profile := range profiles {
		h.byInstanceUUID.Store(instance, profileID(profile))
	}
}

func (h *homePolicies) instanceUUID(reference string) string {
	if vm, is := h.inventory.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: reference}).(*simulator.VirtualMachine); is {
		return vm.Config.InstanceUuid
	}
	return ""
}

// Reference is where the proxy sends the one call that the simulator's manager cannot answer.
func (h *homePolicies) Reference() types.ManagedObjectReference {
	return types.ManagedObjectReference{Type: "PbmProfileProfileManager", Value: "homePolicies"}
}

func (h *homePolicies) PbmQueryAssociatedProfile(request *pbmtypes.PbmQueryAssociatedProfile) soap.HasFault {
	response := &pbmtypes.PbmQueryAssociatedProfileResponse{}
	if id, found := h.byInstanceUUID.Load(h.instanceUUID(request.Entity.Key)); found {
		response.Returnval = []pbmtypes.PbmProfileId{{UniqueId: id.(string)}}
	}
	return &methods.PbmQueryAssociatedProfileBody{Res: response}
}

// solver replaces the simulator's, for which every datastore satisfies every policy.
// Here only datastores whose names start with "vvol" satisfy the VVol policy.
type solver struct {
	types.ManagedObjectReference
	inventory *simulator.Registry
}

func (v *VCenter) judgePolicies(policies *homePolicies) {
	objects := simulator.NewRegistry()
	objects.Path = pbm.Path
	objects.Put(&solver{types.ManagedObjectReference{Type: "PbmPlacementSolver", Value: "placementSolver"}, v.Registry})
	objects.Put(policies)
	v.Service.RegisterSDK(objects)
}

func (s *solver) PbmCheckRequirements(request *pbmtypes.PbmCheckRequirements) soap.HasFault {
	needsVVol := false
	for _, requirement := range request.PlacementSubjectRequirement {
		if profile, ok := requirement.(*pbmtypes.PbmPlacementCapabilityProfileRequirement); ok {
			needsVVol = needsVVol || profile.ProfileId.UniqueId == vvolPolicy
		}
	}
	response := &pbmtypes.PbmCheckRequirementsResponse{}
	for _, hub := range request.HubsToSearch {
		result := pbmtypes.PbmPlacementCompatibilityResult{Hub: hub}
		datastore, ok := s.inventory.Get(types.ManagedObjectReference{Type: hub.HubType, Value: hub.HubId}).(*simulator.Datastore)
		if !ok || needsVVol && !strings.HasPrefix(datastore.Name, "vvol") {
			result.Error = []types.LocalizedMethodFault{{
				Fault:            &pbmtypes.PbmCompatibilityCheckFault{Hub: hub},
				LocalizedMessage: "Datastore does not match current VM policy.",
			}}
		}
		response.Returnval = append(response.Returnval, result)
	}
	return &methods.PbmCheckRequirementsBody{Res: response}
}
