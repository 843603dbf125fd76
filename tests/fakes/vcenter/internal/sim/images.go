package sim

import (
	"regexp"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// KubernetesVersion is the extraConfig key that stands for what is installed on a VM's disk.
const KubernetesVersion = "lab.kubernetesVersion"

var versionInName = regexp.MustCompile(`v\d+\.\d+\.\d+$`)

// inheritVersion gives the clone of a template such as node-v1.34.0 that version of Kubernetes.
func inheritVersion(ctx *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	clone, isClone := call.Body.(*types.CloneVM_Task)
	if !isClone || clone.Spec.Config == nil {
		return nil
	}
	if source, isVM := ctx.Map.Get(call.This).(*simulator.VirtualMachine); isVM {
		if version := versionInName.FindString(source.Name); version != "" {
			option := &types.OptionValue{Key: KubernetesVersion, Value: version}
			clone.Spec.Config.ExtraConfig = append(clone.Spec.Config.ExtraConfig, option)
		}
	}
	return nil
}
