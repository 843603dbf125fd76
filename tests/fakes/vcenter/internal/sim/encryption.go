package sim

import (
	"sync"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// cloneKeys gives a clone the key that its spec asks for, which the simulator drops.
// A storage policy alone encrypts nothing here, as a policy with no encryption rule does not.
type cloneKeys struct {
	byInstanceUUID sync.Map
}

func (k *cloneKeys) onCall(ctx *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	switch body := call.Body.(type) {
	case *types.CloneVM_Task:
		k.remember(body.Spec.Config)
	case *types.RetrievePropertiesEx:
		for _, filter := range body.SpecSet {
			for _, object := range filter.ObjectSet {
				k.apply(ctx, object.Obj)
			}
		}
	}
	return nil
}

func (k *cloneKeys) remember(config *types.VirtualMachineConfigSpec) {
	if config == nil {
		return
	}
	if encrypt, ok := config.Crypto.(*types.CryptoSpecEncrypt); ok {
		key := types.CryptoKeyId{KeyId: uuid.NewString(), ProviderId: encrypt.CryptoKeyId.ProviderId}
		k.byInstanceUUID.Store(config.InstanceUuid, &key)
	}
}

func (k *cloneKeys) apply(ctx *simulator.Context, reference types.ManagedObjectReference) {
	vm, isVM := ctx.Map.Get(reference).(*simulator.VirtualMachine)
	if !isVM {
		return
	}
	ctx.WithLock(vm, func() {
		if vm.Config == nil {
			return
		}
		if key, found := k.byInstanceUUID.LoadAndDelete(vm.Config.InstanceUuid); found {
			vm.Config.KeyId = key.(*types.CryptoKeyId)
		}
	})
}
