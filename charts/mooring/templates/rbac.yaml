{{- /*
The reconciler's rights; the gateway has none. Cluster API needs no aggregated role from us: its
own cover the whole group infrastructure.cluster.x-k8s.io.
*/ -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mooring.metadata" (list . "mooring-reconciler") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mooring-reconciler
  labels:
    {{- include "mooring.labels" . | nindent 4 }}
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vspherevms]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vsphereclusters, vspheremachines]
    verbs: [get, list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vsphereclusteridentities, vspheredeploymentzones]
    verbs: [list, watch, patch]
  # These and Secrets are never deleted. OpenShift lets only those who may delete an object give it an owner.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vspherefailuredomains, vsphereremediationtemplates]
    verbs: [list, watch, patch, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vspheremachinetemplates]
    verbs: [list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [vsphereremediations]
    verbs: [get, list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - vsphereclusteridentities/status
      - vsphereclusters/status
      - vspheredeploymentzones/status
      - vspheremachines/status
      - vspheremachinetemplates/status
      - vsphereremediations/status
      - vspherevms/status
    verbs: [patch]

  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch]
  # A Machine is labelled with its host, let off its drain, and deleted once its VM is gone.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinehealthchecks]
    verbs: [get, list, watch]
  # Before a VM is destroyed, its Machine's owners and their CRDs show who asked for that.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusterclasses, machinesets]
    verbs: [get]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  # `mooring doctor`, run in the pod, reports rollouts.
  - apiGroups: [cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
    resources: [machinesets, kubeadmcontrolplanes]
    verbs: [list]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddressclaims]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [ipam.cluster.x-k8s.io]
    resources: [ipaddresses]
    verbs: [list, watch]

  # Credentials, bootstrap data and kubeconfigs, in any cluster's namespace. Credentials are
  # watched one by one, and held by a finalizer.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, patch, delete]
  # An identity selects them by label, and the uid of kube-system names this installation.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # For `mooring doctor` in the pod, to see whether a reconciler leads.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [capv-controller-manager-runtime]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mooring-reconciler
  labels:
    {{- include "mooring.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: mooring-reconciler}
subjects:
  - {kind: ServiceAccount, name: mooring-reconciler, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" (list . "mooring-leader-election") | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" (list . "mooring-leader-election") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mooring-leader-election}
subjects:
  - {kind: ServiceAccount, name: mooring-reconciler, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" (list . "mooring-left-records") | nindent 2 }}
rules:
  # What a deletion leaves in vCenter is recorded here, where it outlives the cluster's namespace.
  # So are the servers that shared credentials may be sent to.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" (list . "mooring-left-records") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mooring-left-records}
subjects:
  - {kind: ServiceAccount, name: mooring-reconciler, namespace: {{ quote .Release.Namespace }}}
