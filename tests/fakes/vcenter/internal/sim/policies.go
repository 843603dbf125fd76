package sim

import (
	"strings"

	"github.com/vmware/govmomi/pbm"
	"github.com/vmware/govmomi/pbm/methods"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// vvolPolicy is the id of "VVol No Requirements Policy".
const vvolPolicy = "f4e5bade-15a2-4805-bf8e-52318c4ce443"

// solver replaces the simulator's, for which every datastore satisfies every policy.
// Here only datastores whose names start with "vvol" satisfy the VVol policy.
type solver struct {
	types.ManagedObjectReference
	inventory *simulator.Registry
}

func (v *VCenter) judgePolicies() {
	objects := simulator.NewRegistry()
	objects.Path = pbm.Path
	objects.Put(&solver{types.ManagedObjectReference{Type: "PbmPlacementSolver", Value: "placementSolver"}, v.Registry})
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
