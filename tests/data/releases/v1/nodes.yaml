apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster.x-k8s.io/annotations-from-machine: ""
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/cluster-namespace: recorded-release
    cluster.x-k8s.io/labels-from-machine: node.cluster.x-k8s.io/esxi-host
    cluster.x-k8s.io/machine: departed
  creationTimestamp: "2026-12-31T07:39:13Z"
  labels:
    kubernetes.io/hostname: departed
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: departed
  uid: 730670f7-9e4c-4f47-9225-a60e98f6b450
spec:
  providerID: vsphere://9d7eb1a6-febb-492c-836c-fd4a378ea740
status:
  addresses:
  - address: "192.0.2.13"
    type: InternalIP
  - address: departed
    type: Hostname
  conditions:
  - lastHeartbeatTime: "2026-12-31T07:39:27Z"
    lastTransitionTime: "2026-12-31T07:39:27Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: Ready
  - lastHeartbeatTime: "2026-12-31T07:39:27Z"
    lastTransitionTime: "2026-12-31T07:39:27Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: MemoryPressure
  - lastHeartbeatTime: "2026-12-31T07:39:27Z"
    lastTransitionTime: "2026-12-31T07:39:27Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: DiskPressure
  - lastHeartbeatTime: "2026-12-31T07:39:27Z"
    lastTransitionTime: "2026-12-31T07:39:27Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: PIDPressure
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: 9d7eb1a6-febb-492c-836c-fd4a378ea740
---
apiVersion: v1
kind: Node
metadata:
  annotations:
    cluster.x-k8s.io/annotations-from-machine: ""
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/cluster-namespace: recorded-release
    cluster.x-k8s.io/labels-from-machine: node.cluster.x-k8s.io/esxi-host
    cluster.x-k8s.io/machine: reporting-md-0-w4l6f-7kptp
    cluster.x-k8s.io/owner-kind: MachineSet
    cluster.x-k8s.io/owner-name: reporting-md-0-w4l6f
  creationTimestamp: "2026-12-31T07:39:12Z"
  labels:
    kubernetes.io/hostname: reporting-md-0-w4l6f-7kptp
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: reporting-md-0-w4l6f-7kptp
  uid: 71f1913a-7740-4f94-85c1-95c81dd934da
spec:
  providerID: vsphere://15f7be86-c64d-4a21-9190-d481c51800d7
status:
  addresses:
  - address: "192.0.2.12"
    type: InternalIP
  - address: reporting-md-0-w4l6f-7kptp
    type: Hostname
  conditions:
  - lastHeartbeatTime: "2026-12-31T07:39:14Z"
    lastTransitionTime: "2026-12-31T07:39:14Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: Ready
  - lastHeartbeatTime: "2026-12-31T07:39:14Z"
    lastTransitionTime: "2026-12-31T07:39:14Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: MemoryPressure
  - lastHeartbeatTime: "2026-12-31T07:39:14Z"
    lastTransitionTime: "2026-12-31T07:39:14Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: DiskPressure
  - lastHeartbeatTime: "2026-12-31T07:39:14Z"
    lastTransitionTime: "2026-12-31T07:39:14Z"
    reason: NodeStatusUnknown
    status: Unknown
    type: PIDPressure
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: v1.34.3
    machineID: ""
    operatingSystem: linux
    osImage: ""
    systemUUID: 15f7be86-c64d-4a21-9190-d481c51800d7
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  creationTimestamp: "2026-12-31T07:39:13Z"
  name: departed
  namespace: kube-node-lease
  uid: 740c659c-14a6-450c-b060-83f6fa11eeb0
spec:
  holderIdentity: departed
  leaseDurationSeconds: 40
  renewTime: "2026-12-31T07:39:25.614383Z"
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  creationTimestamp: "2026-12-31T07:39:12Z"
  name: reporting-md-0-w4l6f-7kptp
  namespace: kube-node-lease
  uid: f96f31d1-2457-444a-bbd9-01e2077d438d
spec:
  holderIdentity: reporting-md-0-w4l6f-7kptp
  leaseDurationSeconds: 40
  renewTime: "2026-12-31T07:39:12.650869Z"
