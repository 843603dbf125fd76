package guest

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"mooring.test/vcenter/internal/sim"
)

const (
	nodes      = "/api/v1/nodes"
	leases     = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	kubeSystem = "/api/v1/namespaces/kube-system"

	controlPlaneRole = "node-role.kubernetes.io/control-plane"
)

// node plays kubeadm, the kubelet, the cloud provider and the node controller
// for one boot. It registers once, and never deletes.
type node struct {
	*boot
	name string

	registered, hasProviderID bool
	// readyAt is the address with which the Node was last reported ready.
	readyAt string
}

func newNode(current *boot, domain string) *node {
	n := &node{boot: current, name: current.config.hostname}
	if domain != "" {
		n.name += "." + domain
	}
	return n
}

func (n *node) heartbeat(address string, withProviderID bool) error {
	if !n.registered {
		if err := n.register(); err != nil {
			return err
		}
		n.registered = true
	}
	if n.readyAt != address {
		if err := n.cluster.patch(nodes+"/"+n.name+"/status", object{"status": n.status(address)}); err != nil {
			return err
		}
		n.readyAt = address
	}
	if withProviderID && !n.hasProviderID {
		spec := object{"providerID": "vsphere://" + n.vm.BIOSUUID}
		if err := n.cluster.patch(nodes+"/"+n.name, object{"spec": spec}); err != nil {
			return err
		}
		n.hasProviderID = true
	}
	return n.cluster.patch(leases+"/"+n.name, object{"spec": n.lease()})
}

// fallSilent does what the node controller does when heartbeats stop.
func (n *node) fallSilent() error {
	if n == nil || n.readyAt == "" {
		return nil
	}
	status := object{"conditions": conditions("Unknown", "Unknown", "NodeStatusUnknown")}
	if err := n.cluster.patch(nodes+"/"+n.name+"/status", object{"status": status}); err != nil {
		return err
	}
	n.readyAt = ""
	return nil
}

func (n *node) register() error {
	if id := n.config.tokenID(); id != "" && n.first {
		if err := n.cluster.send(http.MethodGet, kubeSystem+"/secrets/bootstrap-token-"+id, "application/json", nil); err != nil {
			return fmt.Errorf("joining: %w", err)
		}
	}
	labels, spec := object{"kubernetes.io/hostname": n.config.hostname}, object{}
	if n.config.controlPlane() {
		labels[controlPlaneRole] = ""
		spec["taints"] = []object{{"key": controlPlaneRole, "effect": "NoSchedule"}}
		// KubeadmControlPlane does not watch pods, so they come before the Node that wakes it.
		if err := n.startControlPlane(); err != nil {
			return err
		}
	}
	if err := n.cluster.create(leases, object{"metadata": object{"name": n.name}, "spec": n.lease()}); err != nil {
		return err
	}
	return n.cluster.create(nodes, object{
		"metadata": object{"name": n.name, "labels": labels},
		"spec":     spec,
		"status":   object{"nodeInfo": n.info()},
	})
}

func (n *node) startControlPlane() error {
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		name := component + "-" + n.name
		err := n.cluster.create(kubeSystem+"/pods", object{
			"metadata": object{
				"name":        name,
				"labels":      object{"tier": "control-plane", "component": component},
				"annotations": object{"kubernetes.io/config.mirror": name},
			},
			"spec": object{"nodeName": n.name, "containers": []object{{"name": component, "image": component}}},
		})
		if err != nil {
			return err
		}
		status := object{"phase": "Running", "conditions": []object{{"type": "Ready", "status": "True"}}}
		if err := n.cluster.patch(kubeSystem+"/pods/"+name+"/status", object{"status": status}); err != nil {
			return err
		}
	}
	configuration := "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: " + n.cluster.Version
	return n.cluster.create(kubeSystem+"/configmaps", object{
		"metadata": object{"name": "kubeadm-config"},
		"data":     object{"ClusterConfiguration": configuration},
	})
}

func (n *node) info() object {
	version := cmp.Or(n.vm.ExtraConfig[sim.KubernetesVersion], n.cluster.Version)
	return object{"kubeletVersion": version, "systemUUID": n.vm.BIOSUUID, "operatingSystem": "linux"}
}

func (n *node) status(address string) object {
	return object{
		"addresses":  []object{{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": n.name}},
		"conditions": conditions("True", "False", "KubeletReady"),
	}
}

func (n *node) lease() object {
	return object{
		"holderIdentity":       n.name,
		"leaseDurationSeconds": 40,
		"renewTime":            time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
	}
}

func conditions(ready, pressure, reason string) []object {
	now := time.Now().UTC().Format(time.RFC3339)
	condition := func(kind, status string) object {
		return object{"type": kind, "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now}
	}
	return []object{
		condition("Ready", ready),
		condition("MemoryPressure", pressure),
		condition("DiskPressure", pressure),
		condition("PIDPressure", pressure),
	}
}
