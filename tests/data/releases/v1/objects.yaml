apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: braked
  namespace: recorded-release
  uid: db4b4f9f-d50d-4d0a-98b1-40c17693f475
spec:
  controlPlaneEndpoint:
    host: "127.0.0.1"
    port: 6443
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: braked
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: |-
      * RemoteConnectionProbe: Remote connection not established yet
      * ControlPlaneAvailable: Please check controller logs for errors
      * WorkersAvailable:
        * MachineDeployment braked-md-0: 0 available replicas, at least 3 required (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 3)
    observedGeneration: 2
    reason: NotAvailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Remote connection not established yet
    observedGeneration: 1
    reason: ProbeFailed
    status: "False"
    type: RemoteConnectionProbe
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Waiting for the first control plane machine to have status.nodeRef set
    observedGeneration: 2
    reason: NotInitialized
    status: "False"
    type: ControlPlaneInitialized
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Please check controller logs for errors
    observedGeneration: 2
    reason: InternalError
    status: Unknown
    type: ControlPlaneAvailable
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: "* MachineDeployment braked-md-0: 0 available replicas, at least 3 required (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 3)"
    observedGeneration: 2
    reason: NotAvailable
    status: "False"
    type: WorkersAvailable
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotRollingOut
    status: "False"
    type: RollingOut
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NoReplicas
    status: "True"
    type: ControlPlaneMachinesReady
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: |-
      * Machines braked-md-0-lct52-c2854, braked-md-0-lct52-v99rv, braked-md-0-lct52-vjf4x:
        * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: ReadyUnknown
    status: Unknown
    type: WorkerMachinesReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NoReplicas
    status: "True"
    type: ControlPlaneMachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: WorkerMachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  controlPlane: {}
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        message: Waiting for the first control plane machine to have its status.nodeRef set
        reason: MissingNodeRef
        severity: Info
        status: "False"
        type: ControlPlaneInitialized
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        status: "True"
        type: InfrastructureReady
  initialization:
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers:
    availableReplicas: 0
    desiredReplicas: 3
    readyReplicas: 0
    replicas: 3
    upToDateReplicas: 3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: reporting
  namespace: recorded-release
  uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
spec:
  controlPlaneEndpoint:
    host: "127.0.0.1"
    port: 26401
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: reporting
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: reporting
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: |-
      * RemoteConnectionProbe: Remote connection probe failed, probe last succeeded at 2026-12-31T07:39:06Z
      * WorkersAvailable:
        * MachineDeployment reporting-md-0: 1 available replicas, at least 2 required (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 2)
    observedGeneration: 2
    reason: NotAvailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:39:58Z"
    message: Remote connection probe failed, probe last succeeded at 2026-12-31T07:39:06Z
    observedGeneration: 2
    reason: ProbeFailed
    status: "False"
    type: RemoteConnectionProbe
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Initialized
    status: "True"
    type: ControlPlaneInitialized
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: ControlPlaneAvailable
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: "* MachineDeployment reporting-md-0: 1 available replicas, at least 2 required (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 2)"
    observedGeneration: 2
    reason: NotAvailable
    status: "False"
    type: WorkersAvailable
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: NotRollingOut
    status: "False"
    type: RollingOut
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: ControlPlaneMachinesReady
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: |-
      * Machine reporting-md-0-w4l6f-7kptp:
        * InfrastructureReady:
          * VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
        * NodeHealthy:
          * Node.AllConditions: Condition is Unknown
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: WorkerMachinesReady
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: ControlPlaneMachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: WorkerMachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  controlPlane:
    availableReplicas: 1
    desiredReplicas: 1
    readyReplicas: 1
    replicas: 1
    upToDateReplicas: 1
    versions:
    - replicas: 1
      version: v1.34.3
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: ControlPlaneInitialized
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: ControlPlaneReady
      - lastTransitionTime: "2026-12-31T07:38:56Z"
        status: "True"
        type: InfrastructureReady
  initialization:
    controlPlaneInitialized: true
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers:
    availableReplicas: 1
    desiredReplicas: 2
    readyReplicas: 1
    replicas: 2
    upToDateReplicas: 2
    versions:
    - replicas: 2
      version: v1.34.3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: "2026-12-31T07:40:48Z"
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: stages
  namespace: recorded-release
  uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
spec:
  controlPlaneEndpoint:
    host: "127.0.0.1"
    port: 6443
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: stages
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: |-
      * RemoteConnectionProbe: Remote connection not established yet
      * ControlPlaneAvailable: Please check controller logs for errors
    observedGeneration: 2
    reason: NotAvailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: Remote connection not established yet
    observedGeneration: 1
    reason: ProbeFailed
    status: "False"
    type: RemoteConnectionProbe
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: Waiting for the first control plane machine to have status.nodeRef set
    observedGeneration: 2
    reason: NotInitialized
    status: "False"
    type: ControlPlaneInitialized
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: Please check controller logs for errors
    observedGeneration: 2
    reason: InternalError
    status: Unknown
    type: ControlPlaneAvailable
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NoWorkers
    status: "True"
    type: WorkersAvailable
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotRollingOut
    status: "False"
    type: RollingOut
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NoReplicas
    status: "True"
    type: ControlPlaneMachinesReady
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: |-
      * Machine cloning:
        * InfrastructureReady: VSphereMachine status.initialization.provisioned is false
        * NodeHealthy: Waiting for Cluster control plane to be initialized
      * Machine deleting:
        * Deleting: Machine deletion in progress, stage: WaitingForInfrastructureDeletion
        * InfrastructureReady:
            * VirtualMachineProvisioned: The guest was asked to shut down
          *   Next: The power is cut if it does not stop in time
        * NodeHealthy: Waiting for Cluster control plane to be initialized
      * Machine ghost:
        * InfrastructureReady: VSphereMachine has been deleted while the Machine still exists
        * NodeHealthy: Waiting for Cluster control plane to be initialized
      And 2 Machines with other issues
      And 1 Machine with status unknown
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: WorkerMachinesReady
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NoReplicas
    status: "True"
    type: ControlPlaneMachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: "* Machines deleting, ghost, mistyped, ... (2 more): Condition UpToDate not yet reported"
    observedGeneration: 2
    reason: UpToDateUnknown
    status: Unknown
    type: WorkerMachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  controlPlane: {}
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:48Z"
        message: Waiting for the first control plane machine to have its status.nodeRef set
        reason: MissingNodeRef
        severity: Info
        status: "False"
        type: ControlPlaneInitialized
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: InfrastructureReady
  initialization:
    infrastructureProvisioned: true
  observedGeneration: 2
  phase: Provisioned
  workers:
    desiredReplicas: 6
    replicas: 6
    versions:
    - replicas: 6
      version: v1.34.3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:44Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    cluster.x-k8s.io/set-name: braked-md-0-lct52
    machine-template-hash: 3582519980-lct52
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: braked-md-0-lct52-c2854
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: braked-md-0-lct52
    uid: c0f23331-f08f-4ef3-b33f-1417693f5330
  uid: ae065830-5fee-4721-b84f-9e4c4bbdc56e
spec:
  bootstrap:
    dataSecretName: braked-bootstrap
  clusterName: braked
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: braked-md-0-lct52-c2854
  providerID: vsphere://30980a73-49a4-42ec-b4fb-c94e445df527
status:
  addresses:
  - address: "192.0.2.17"
    type: ExternalIP
  - address: braked-md-0-lct52-c2854
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: "* NodeHealthy: Waiting for Cluster control plane to be initialized"
    observedGeneration: 2
    reason: ReadyUnknown
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: UpToDate
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:44Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:40:45Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    cluster.x-k8s.io/set-name: braked-md-0-lct52
    machine-template-hash: 3582519980-lct52
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: braked-md-0-lct52-v99rv
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: braked-md-0-lct52
    uid: c0f23331-f08f-4ef3-b33f-1417693f5330
  uid: bddcf1d8-a14b-4001-be43-014b242e5793
spec:
  bootstrap:
    dataSecretName: braked-bootstrap
  clusterName: braked
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: braked-md-0-lct52-v99rv
  providerID: vsphere://f4228265-7d4a-42ab-9fea-c31c3bd95f7c
status:
  addresses:
  - address: "192.0.2.16"
    type: ExternalIP
  - address: braked-md-0-lct52-v99rv
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: "* NodeHealthy: Waiting for Cluster control plane to be initialized"
    observedGeneration: 2
    reason: ReadyUnknown
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: UpToDate
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:40:39Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    cluster.x-k8s.io/set-name: braked-md-0-lct52
    machine-template-hash: 3582519980-lct52
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: braked-md-0-lct52-vjf4x
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: braked-md-0-lct52
    uid: c0f23331-f08f-4ef3-b33f-1417693f5330
  uid: 191a87c2-46d1-4336-aec8-5394195ac5bc
spec:
  bootstrap:
    dataSecretName: braked-bootstrap
  clusterName: braked
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: braked-md-0-lct52-vjf4x
  providerID: vsphere://ce2a63c4-c7f6-46fa-8dfe-75f137923bc1
status:
  addresses:
  - address: "192.0.2.14"
    type: ExternalIP
  - address: braked-md-0-lct52-vjf4x
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: "* NodeHealthy: Waiting for Cluster control plane to be initialized"
    observedGeneration: 2
    reason: ReadyUnknown
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: UpToDate
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:40:39Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:41:03Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: cloning
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: 54b66160-1d75-4510-83c7-1f1bb3d421b4
spec:
  bootstrap:
    dataSecretName: stages-bootstrap
  clusterName: stages
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: cloning
  version: v1.34.3
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: ""
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      * InfrastructureReady:
          * VirtualMachineProvisioned: vCenter is cloning node-template
        *   Next: The VM is configured and powered on
      * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: ""
    observedGeneration: 1
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      * VirtualMachineProvisioned: vCenter is cloning node-template
        Next: The VM is configured and powered on
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: ""
    observedGeneration: 1
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:41:08Z"
        message: 0 of 2 completed
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:41:08Z"
        message: |-
          * VirtualMachineProvisioned: vCenter is cloning node-template
            Next: The VM is configured and powered on
        reason: NotReady
        severity: Warning
        status: "False"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  lastUpdated: "2026-12-31T07:41:03Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:50Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2026-12-31T07:40:57Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: stages
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: deleting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: d77a909c-b363-4336-945c-b39a73d79ab1
spec:
  bootstrap:
    dataSecretName: stages-bootstrap
  clusterName: stages
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: deleting
  providerID: vsphere://f2fa85f2-cac7-4692-8e11-393a7ef14338
  version: v1.34.3
status:
  addresses:
  - address: "198.51.100.12"
    type: ExternalIP
  - address: deleting
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: |-
      * Deleting: Machine deletion in progress, stage: WaitingForInfrastructureDeletion
      * InfrastructureReady:
          * VirtualMachineProvisioned: The guest was asked to shut down
        *   Next: The power is cut if it does not stop in time
      * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 3
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      * VirtualMachineProvisioned: The guest was asked to shut down
        Next: The power is cut if it does not stop in time
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 3
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 3
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 3
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: Waiting for VSphereMachine to be deleted
    observedGeneration: 3
    reason: WaitingForInfrastructureDeletion
    status: "True"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: |-
          * VirtualMachineProvisioned: The guest was asked to shut down
            Next: The power is cut if it does not stop in time
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: |-
          * VirtualMachineProvisioned: The guest was asked to shut down
            Next: The power is cut if it does not stop in time
        reason: NotReady
        severity: Warning
        status: "False"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:50Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        status: "True"
        type: PreTerminateDeleteHookSucceeded
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:40:57Z"
  observedGeneration: 1
  phase: Deleting
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:50Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: ghost
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: be7ca42b-af61-4704-b2c3-4e7171bc8c7c
spec:
  bootstrap:
    dataSecretName: stages-bootstrap
  clusterName: stages
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: ghost
  providerID: vsphere://75ce4c53-26d0-4dca-b437-e16b46eedc43
  version: v1.34.3
status:
  addresses:
  - address: "198.51.100.13"
    type: ExternalIP
  - address: ghost
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:51Z"
    message: |-
      * InfrastructureReady: VSphereMachine has been deleted while the Machine still exists
      * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 2
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:51Z"
    message: VSphereMachine has been deleted while the Machine still exists
    observedGeneration: 2
    reason: ObjectDeleted
    status: "False"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 2
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:50Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:50Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:50Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
      failureMessage: >-
        Machine infrastructure resource VSphereMachine recorded-release/ghost has been
        deleted after provisioning was completed
      failureReason: InvalidConfiguration
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:40:50Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: mistyped
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: 6d4a6d4b-954e-45aa-a9ee-e1e7f579f5d8
spec:
  bootstrap:
    dataSecretName: stages-bootstrap
  clusterName: stages
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: mistyped
  version: v1.34.3
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: |-
      * InfrastructureReady:
        * VirtualMachineProvisioned: spec.template: template "no-such-template" matches no VM or template that the vCenter account can see
      * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: "* VirtualMachineProvisioned: spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        message: 0 of 2 completed
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        message: "* VirtualMachineProvisioned: spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
        reason: NotReady
        severity: Warning
        status: "False"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  lastUpdated: "2026-12-31T07:40:52Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  annotations:
    machine.cluster.x-k8s.io/certificates-expiry: "2099-01-01T00:00:00Z"
    pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ""
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/control-plane: ""
    cluster.x-k8s.io/control-plane-name: reporting
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: reporting-dfxnq
  namespace: recorded-release
  ownerReferences:
  - apiVersion: controlplane.cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: KubeadmControlPlane
    name: reporting
    uid: c2feade4-2ec8-4fa9-b99d-691955b4c556
  uid: a9491c20-84f4-45ee-ad9f-1bb5a6f4430f
spec:
  bootstrap:
    configRef:
      apiGroup: bootstrap.cluster.x-k8s.io
      kind: KubeadmConfig
      name: reporting-dfxnq
    dataSecretName: reporting-dfxnq
  clusterName: reporting
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: reporting-dfxnq
  providerID: vsphere://15ec8037-62e5-4363-81a2-99b781d82537
  readinessGates:
  - conditionType: NodeKubeadmLabelsAndTaintsSet
  - conditionType: APIServerPodHealthy
  - conditionType: ControllerManagerPodHealthy
  - conditionType: SchedulerPodHealthy
  version: v1.34.3
status:
  addresses:
  - address: "192.0.2.10"
    type: ExternalIP
  - address: reporting-dfxnq
    type: InternalDNS
  certificatesExpiryDate: "2099-01-01T00:00:00Z"
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: Available
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 3
    reason: UpToDate
    status: "True"
    type: UpToDate
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: NodeHealthy
    status: "True"
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 3
    reason: NodeReady
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: Set
    status: "True"
    type: NodeKubeadmLabelsAndTaintsSet
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: Running
    status: "True"
    type: APIServerPodHealthy
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: Running
    status: "True"
    type: ControllerManagerPodHealthy
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 3
    reason: Running
    status: "True"
    type: SchedulerPodHealthy
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 3
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 3
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: APIServerPodHealthy
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: BootstrapReady
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: ControllerManagerPodHealthy
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: NodeHealthy
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: SchedulerPodHealthy
  initialization:
    bootstrapDataSecretCreated: true
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:38:57Z"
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
    systemUUID: 15ec8037-62e5-4363-81a2-99b781d82537
  nodeRef:
    name: reporting-dfxnq
  observedGeneration: 3
  phase: Running
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:39:11Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    cluster.x-k8s.io/set-name: reporting-md-0-w4l6f
    machine-template-hash: 45920941-w4l6f
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: reporting-md-0-w4l6f-7kptp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: reporting-md-0-w4l6f
    uid: 91c3876d-3672-4889-b421-e6ba41cf7077
  uid: dc2e6f47-c7c6-4acd-b81c-656a4b952696
spec:
  bootstrap:
    configRef:
      apiGroup: bootstrap.cluster.x-k8s.io
      kind: KubeadmConfig
      name: reporting-md-0-w4l6f-7kptp
    dataSecretName: reporting-md-0-w4l6f-7kptp
  clusterName: reporting
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: reporting-md-0-w4l6f-7kptp
  providerID: vsphere://15f7be86-c64d-4a21-9190-d481c51800d7
  version: v1.34.3
status:
  addresses:
  - address: reporting-md-0-w4l6f-7kptp
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: ""
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: |-
      * InfrastructureReady:
        * VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
      * NodeHealthy:
        * Node.AllConditions: Condition is Unknown
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:11Z"
    message: ""
    observedGeneration: 3
    reason: UpToDate
    status: "True"
    type: UpToDate
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: "* Node.AllConditions: Condition is Unknown"
    observedGeneration: 3
    reason: NodeHealthyUnknown
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: ""
    observedGeneration: 3
    reason: NodeReadyUnknown
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:39:11Z"
    message: ""
    observedGeneration: 3
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:39:11Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:39:11Z"
    message: ""
    observedGeneration: 3
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: BootstrapReady
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
        reason: NotReady
        severity: Warning
        status: "False"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: >-
          Node condition Ready is Unknown. Node condition MemoryPressure is Unknown. Node
          condition DiskPressure is Unknown. Node condition PIDPressure is Unknown
        reason: NodeConditionsFailed
        status: Unknown
        type: NodeHealthy
  initialization:
    bootstrapDataSecretCreated: true
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:39:12Z"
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
  nodeRef:
    name: reporting-md-0-w4l6f-7kptp
  observedGeneration: 3
  phase: Running
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:39:11Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    cluster.x-k8s.io/set-name: reporting-md-0-w4l6f
    machine-template-hash: 45920941-w4l6f
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: reporting-md-0-w4l6f-c5dlp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: reporting-md-0-w4l6f
    uid: 91c3876d-3672-4889-b421-e6ba41cf7077
  uid: 0aa20ade-cfd6-4038-bb7a-03684c3df165
spec:
  bootstrap:
    configRef:
      apiGroup: bootstrap.cluster.x-k8s.io
      kind: KubeadmConfig
      name: reporting-md-0-w4l6f-c5dlp
    dataSecretName: reporting-md-0-w4l6f-c5dlp
  clusterName: reporting
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: reporting-md-0-w4l6f-c5dlp
  providerID: vsphere://fd9b053e-1e07-47bd-b48f-1545858d6e5b
  version: v1.34.3
status:
  addresses:
  - address: "192.0.2.11"
    type: ExternalIP
  - address: reporting-md-0-w4l6f-c5dlp
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: Available
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: UpToDate
    status: "True"
    type: UpToDate
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: NodeHealthy
    status: "True"
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: NodeReady
    status: "True"
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:39:11Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 3
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: BootstrapReady
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: NodeHealthy
  initialization:
    bootstrapDataSecretCreated: true
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:39:12Z"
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
    systemUUID: fd9b053e-1e07-47bd-b48f-1545858d6e5b
  nodeRef:
    name: reporting-md-0-w4l6f-c5dlp
  observedGeneration: 3
  phase: Running
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:48Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
    node.cluster.x-k8s.io/esxi-host: DC0_C0_H0
  name: running
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: a71a0aa0-a91b-41c6-8743-dbc0122a7250
spec:
  bootstrap:
    dataSecretName: stages-bootstrap
  clusterName: stages
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: running
  providerID: vsphere://8f1c8bf8-9fb6-49f1-bef3-0c53f1bd3b26
  version: v1.34.3
status:
  addresses:
  - address: "198.51.100.10"
    type: ExternalIP
  - address: running
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: "* NodeHealthy: Waiting for Cluster control plane to be initialized"
    observedGeneration: 2
    reason: ReadyUnknown
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 2
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 2
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:48Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  initialization:
    infrastructureProvisioned: true
  lastUpdated: "2026-12-31T07:40:49Z"
  observedGeneration: 1
  phase: Provisioned
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: unaddressed
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: 870b57f1-04b2-43b1-9893-0ea0cb82ab48
spec:
  bootstrap:
    dataSecretName: stages-bootstrap
  clusterName: stages
  deletion:
    nodeDeletionTimeoutSeconds: 10
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereMachine
    name: unaddressed
  version: v1.34.3
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: |-
      * InfrastructureReady:
          * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
        *   Next: A VM that has not run yet waits for its address
      * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: DataSecretProvided
    status: "True"
    type: BootstrapConfigReady
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: |-
      * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
        Next: A VM that has not run yet waits for its address
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: InfrastructureReady
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: NodeHealthy
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: NodeReady
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotUpdating
    status: "False"
    type: Updating
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: 0 of 2 completed
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: |-
          * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
            Next: A VM that has not run yet waits for its address
        reason: NotReady
        severity: Warning
        status: "False"
        type: InfrastructureReady
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        reason: WaitingForNodeRef
        severity: Info
        status: "False"
        type: NodeHealthy
  lastUpdated: "2026-12-31T07:40:52Z"
  observedGeneration: 1
  phase: Pending
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  annotations:
    machinedeployment.clusters.x-k8s.io/revision: "1"
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - cluster.x-k8s.io/machinedeployment
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked-md-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: braked
    uid: db4b4f9f-d50d-4d0a-98b1-40c17693f475
  uid: c7873ca2-1ff2-4fdc-bf84-9b897477a6c7
spec:
  clusterName: braked
  replicas: 3
  rollout:
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: braked
      cluster.x-k8s.io/deployment-name: braked-md-0
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: braked
        cluster.x-k8s.io/deployment-name: braked-md-0
    spec:
      bootstrap:
        dataSecretName: braked-bootstrap
      clusterName: braked
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: braked-md-0
status:
  availableReplicas: 0
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: >-
      0 available replicas, at least 3 required (spec.strategy.rollout.maxUnavailable
      is 0, spec.replicas is 3)
    observedGeneration: 1
    reason: NotAvailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotRollingOut
    status: "False"
    type: RollingOut
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: |-
      * Machines braked-md-0-lct52-c2854, braked-md-0-lct52-v99rv, braked-md-0-lct52-vjf4x:
        * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: ReadyUnknown
    status: Unknown
    type: MachinesReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: UpToDate
    status: "True"
    type: MachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      availableReplicas: 0
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        message: Minimum availability requires 3 replicas, current 0 available
        reason: WaitingForAvailableMachines
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        message: Minimum availability requires 3 replicas, current 0 available
        reason: WaitingForAvailableMachines
        severity: Warning
        status: "False"
        type: Available
      - lastTransitionTime: "2026-12-31T07:40:44Z"
        message: Scaling up MachineSet to 3 replicas (actual 2)
        reason: ScalingUp
        severity: Warning
        status: "False"
        type: MachineSetReady
      readyReplicas: 0
      unavailableReplicas: 3
      updatedReplicas: 3
  observedGeneration: 1
  phase: Running
  readyReplicas: 0
  replicas: 3
  selector: >-
    cluster.x-k8s.io/cluster-name=braked,cluster.x-k8s.io/deployment-name=braked-md-0
  upToDateReplicas: 3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  annotations:
    machinedeployment.clusters.x-k8s.io/revision: "1"
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - cluster.x-k8s.io/machinedeployment
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: reporting
  name: reporting-md-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: reporting
    uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
  uid: dc7b9d61-49f9-48ab-a74d-9791ded0ad37
spec:
  clusterName: reporting
  replicas: 2
  rollout:
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: reporting
      cluster.x-k8s.io/deployment-name: reporting-md-0
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: reporting
        cluster.x-k8s.io/deployment-name: reporting-md-0
    spec:
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: reporting-md-0
      clusterName: reporting
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: reporting-worker
      version: v1.34.3
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: >-
      1 available replicas, at least 2 required (spec.strategy.rollout.maxUnavailable
      is 0, spec.replicas is 2)
    observedGeneration: 1
    reason: NotAvailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotRollingOut
    status: "False"
    type: RollingOut
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: |-
      * Machine reporting-md-0-w4l6f-7kptp:
        * InfrastructureReady:
          * VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
        * NodeHealthy:
          * Node.AllConditions: Condition is Unknown
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: MachinesReady
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: UpToDate
    status: "True"
    type: MachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      availableReplicas: 0
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: Minimum availability requires 2 replicas, current 1 available
        reason: WaitingForAvailableMachines
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: Minimum availability requires 2 replicas, current 1 available
        reason: WaitingForAvailableMachines
        severity: Warning
        status: "False"
        type: Available
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: 1 of 2 completed
        reason: NotReady @ Machine/reporting-md-0-w4l6f-7kptp
        severity: Warning
        status: "False"
        type: MachineSetReady
      readyReplicas: 0
      unavailableReplicas: 2
      updatedReplicas: 2
  observedGeneration: 1
  phase: Running
  readyReplicas: 1
  replicas: 2
  selector: >-
    cluster.x-k8s.io/cluster-name=reporting,cluster.x-k8s.io/deployment-name=reporting-md-0
  upToDateReplicas: 2
  versions:
  - replicas: 2
    version: v1.34.3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  annotations:
    cluster.x-k8s.io/disable-machine-create: "false"
    machinedeployment.clusters.x-k8s.io/desired-replicas: "3"
    machinedeployment.clusters.x-k8s.io/max-replicas: "4"
    machinedeployment.clusters.x-k8s.io/revision: "1"
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - cluster.x-k8s.io/machineset
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    machine-template-hash: 3582519980-lct52
  name: braked-md-0-lct52
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineDeployment
    name: braked-md-0
    uid: c7873ca2-1ff2-4fdc-bf84-9b897477a6c7
  uid: c0f23331-f08f-4ef3-b33f-1417693f5330
spec:
  clusterName: braked
  replicas: 3
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: braked
      cluster.x-k8s.io/deployment-name: braked-md-0
      machine-template-hash: 3582519980-lct52
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: braked
        cluster.x-k8s.io/deployment-name: braked-md-0
        machine-template-hash: 3582519980-lct52
    spec:
      bootstrap:
        dataSecretName: braked-bootstrap
      clusterName: braked
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: braked-md-0
status:
  availableReplicas: 0
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:40:44Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: |-
      * Machines braked-md-0-lct52-c2854, braked-md-0-lct52-v99rv, braked-md-0-lct52-vjf4x:
        * NodeHealthy: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: ReadyUnknown
    status: Unknown
    type: MachinesReady
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: UpToDate
    status: "True"
    type: MachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      availableReplicas: 0
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:44Z"
        message: Scaling up MachineSet to 3 replicas (actual 2)
        reason: ScalingUp
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: MachinesCreated
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: MachinesReady
      - lastTransitionTime: "2026-12-31T07:40:44Z"
        message: Scaling up MachineSet to 3 replicas (actual 2)
        reason: ScalingUp
        severity: Warning
        status: "False"
        type: Resized
      fullyLabeledReplicas: 3
      readyReplicas: 0
  observedGeneration: 1
  readyReplicas: 0
  replicas: 3
  selector: >-
    cluster.x-k8s.io/cluster-name=braked,cluster.x-k8s.io/deployment-name=braked-md-0,machine-template-hash=3582519980-lct52
  upToDateReplicas: 3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  annotations:
    cluster.x-k8s.io/disable-machine-create: "false"
    machinedeployment.clusters.x-k8s.io/desired-replicas: "2"
    machinedeployment.clusters.x-k8s.io/max-replicas: "3"
    machinedeployment.clusters.x-k8s.io/revision: "1"
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - cluster.x-k8s.io/machineset
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    machine-template-hash: 45920941-w4l6f
  name: reporting-md-0-w4l6f
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineDeployment
    name: reporting-md-0
    uid: dc7b9d61-49f9-48ab-a74d-9791ded0ad37
  uid: 91c3876d-3672-4889-b421-e6ba41cf7077
spec:
  clusterName: reporting
  replicas: 2
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: reporting
      cluster.x-k8s.io/deployment-name: reporting-md-0
      machine-template-hash: 45920941-w4l6f
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: reporting
        cluster.x-k8s.io/deployment-name: reporting-md-0
        machine-template-hash: 45920941-w4l6f
    spec:
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: reporting-md-0
      clusterName: reporting
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: reporting-worker
      version: v1.34.3
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: |-
      * Machine reporting-md-0-w4l6f-7kptp:
        * InfrastructureReady:
          * VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
        * NodeHealthy:
          * Node.AllConditions: Condition is Unknown
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: MachinesReady
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: UpToDate
    status: "True"
    type: MachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      availableReplicas: 0
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: 1 of 2 completed
        reason: NotReady @ Machine/reporting-md-0-w4l6f-7kptp
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: MachinesCreated
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: 1 of 2 completed
        reason: NotReady @ Machine/reporting-md-0-w4l6f-7kptp
        severity: Warning
        status: "False"
        type: MachinesReady
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: Resized
      fullyLabeledReplicas: 2
      readyReplicas: 0
  observedGeneration: 1
  readyReplicas: 1
  replicas: 2
  selector: >-
    cluster.x-k8s.io/cluster-name=reporting,cluster.x-k8s.io/deployment-name=reporting-md-0,machine-template-hash=45920941-w4l6f
  upToDateReplicas: 2
  versions:
  - replicas: 2
    version: v1.34.3
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  annotations:
    machine.cluster.x-k8s.io/certificates-expiry: "2099-01-01T00:00:00Z"
  creationTimestamp: "2026-12-31T07:38:56Z"
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/control-plane: ""
    cluster.x-k8s.io/control-plane-name: reporting
  name: reporting-dfxnq
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: reporting-dfxnq
    uid: a9491c20-84f4-45ee-ad9f-1bb5a6f4430f
  uid: 4d7a2cdb-8cdf-43d6-b4a7-f14a84225322
spec:
  clusterConfiguration:
    controlPlaneEndpoint: 127.0.0.1:26401
    etcd:
      external:
        caFile: /etc/kubernetes/pki/etcd/ca.crt
        certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt
        endpoints:
        - https://etcd.invalid:2379
        keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key
    featureGates:
      ControlPlaneKubeletLocalMode: true
  initConfiguration:
    nodeRegistration:
      name: "{{ local_hostname }}"
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: CertificatesAvailable
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: DataSecretAvailable
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  dataSecretName: reporting-dfxnq
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: CertificatesAvailable
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: DataSecretAvailable
  initialization:
    dataSecretCreated: true
  observedGeneration: 2
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: reporting-md-0
  creationTimestamp: "2026-12-31T07:39:11Z"
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    cluster.x-k8s.io/set-name: reporting-md-0-w4l6f
    machine-template-hash: 45920941-w4l6f
  name: reporting-md-0-w4l6f-7kptp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: reporting-md-0-w4l6f-7kptp
    uid: dc2e6f47-c7c6-4acd-b81c-656a4b952696
  uid: 5a306f91-bc13-425f-9ab0-beb1b0608e6c
spec:
  joinConfiguration:
    discovery:
      bootstrapToken:
        apiServerEndpoint: 127.0.0.1:26401
        caCertHashes:
        - sha256:420eed71633128a7ec3284515974aa471e556686b07999e9d78494e6fe1b4dc7
        token: 999lyx.rcqvqmu7043o4880
    nodeRegistration:
      name: "{{ local_hostname }}"
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: CertificatesAvailable
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: DataSecretAvailable
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  dataSecretName: reporting-md-0-w4l6f-7kptp
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: CertificatesAvailable
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: DataSecretAvailable
  initialization:
    dataSecretCreated: true
  observedGeneration: 2
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: KubeadmConfigTemplate.bootstrap.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: reporting-md-0
  creationTimestamp: "2026-12-31T07:39:11Z"
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    cluster.x-k8s.io/set-name: reporting-md-0-w4l6f
    machine-template-hash: 45920941-w4l6f
  name: reporting-md-0-w4l6f-c5dlp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: reporting-md-0-w4l6f-c5dlp
    uid: 0aa20ade-cfd6-4038-bb7a-03684c3df165
  uid: 51b022a2-5b32-40a5-ba15-8246cf0cb4b6
spec:
  joinConfiguration:
    discovery:
      bootstrapToken:
        apiServerEndpoint: 127.0.0.1:26401
        caCertHashes:
        - sha256:420eed71633128a7ec3284515974aa471e556686b07999e9d78494e6fe1b4dc7
        token: qqv3st.mwamkw8s6bvy4ah3
    nodeRegistration:
      name: "{{ local_hostname }}"
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: CertificatesAvailable
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Available
    status: "True"
    type: DataSecretAvailable
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  dataSecretName: reporting-md-0-w4l6f-c5dlp
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: CertificatesAvailable
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: DataSecretAvailable
  initialization:
    dataSecretCreated: true
  observedGeneration: 2
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  creationTimestamp: "2026-12-31T07:38:56Z"
  generation: 1
  name: reporting-md-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: reporting
    uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
  uid: 5a26c4d8-a7ab-4c7a-ba89-7dd4e26b2454
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ local_hostname }}"
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - kubeadm.controlplane.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: reporting
  name: reporting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: reporting
    uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
  uid: c2feade4-2ec8-4fa9-b99d-691955b4c556
spec:
  kubeadmConfigSpec:
    clusterConfiguration:
      etcd:
        external:
          caFile: /etc/kubernetes/pki/etcd/ca.crt
          certFile: /etc/kubernetes/pki/apiserver-etcd-client.crt
          endpoints:
          - https://etcd.invalid:2379
          keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key
    initConfiguration:
      nodeRegistration:
        name: "{{ local_hostname }}"
    joinConfiguration:
      nodeRegistration:
        name: "{{ local_hostname }}"
  machineTemplate:
    metadata:
      annotations:
        machine.cluster.x-k8s.io/certificates-expiry: "2099-01-01T00:00:00Z"
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: reporting
  replicas: 1
  rollout:
    strategy:
      rollingUpdate:
        maxSurge: 1
      type: RollingUpdate
  version: v1.34.3
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 1
    reason: Available
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: Available
    status: "True"
    type: CertificatesAvailable
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: Waiting for Cluster control plane to be initialized
    observedGeneration: 1
    reason: InspectionFailed
    status: Unknown
    type: EtcdClusterHealthy
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 1
    reason: Healthy
    status: "True"
    type: ControlPlaneComponentsHealthy
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotRollingOut
    status: "False"
    type: RollingOut
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotRemediating
    status: "False"
    type: Remediating
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingDown
    status: "False"
    type: ScalingDown
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 1
    reason: NotScalingUp
    status: "False"
    type: ScalingUp
  - lastTransitionTime: "2026-12-31T07:38:58Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: MachinesReady
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: UpToDate
    status: "True"
    type: MachinesUpToDate
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotDeleting
    status: "False"
    type: Deleting
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: Available
      - lastTransitionTime: "2026-12-31T07:38:56Z"
        status: "True"
        type: CertificatesAvailable
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: ControlPlaneComponentsHealthy
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: EtcdClusterHealthy
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: MachinesCreated
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: MachinesReady
      - lastTransitionTime: "2026-12-31T07:38:58Z"
        status: "True"
        type: Resized
      readyReplicas: 0
      unavailableReplicas: 1
      updatedReplicas: 1
  initialization:
    controlPlaneInitialized: true
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  selector: cluster.x-k8s.io/cluster-name=reporting,cluster.x-k8s.io/control-plane
  upToDateReplicas: 1
  version: v1.34.3
  versions:
  - replicas: 1
    version: v1.34.3
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-secret: braked
    mooring.infrastructure.cluster.x-k8s.io/created-by-mooring: "true"
    mooring.infrastructure.cluster.x-k8s.io/ledger.loss.e29c199a-8908-4a25-818c-50a1b5d1531e: "{\"name\":\"braked-md-0-lct52-qhp6m\",\"time\":\"2026-12-31T07:40:43Z\"}"
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - vspherecluster.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: braked
    uid: db4b4f9f-d50d-4d0a-98b1-40c17693f475
  uid: 86a7f2ec-f660-4d82-9b16-0e3e0f8d585e
spec:
  controlPlaneEndpoint:
    host: "127.0.0.1"
    port: 6443
  identityRef:
    kind: Secret
    name: braked
  server: 127.0.0.1:20425
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:38Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 1
    reason: Available
    status: "True"
    type: VCenterAvailable
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: >-
      Repair has stopped, since 2 of this cluster's 3 machines have failed within 1h,
      which is more than 20%. Check that vCenter is seen truly; to repair some anyway,
      name them in the annotation
      mooring.infrastructure.cluster.x-k8s.io/release-machines
    observedGeneration: 1
    reason: TooManyFailures
    status: "True"
    type: RepairBraked
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:38Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: VCenterAvailable
  initialization:
    provisioned: true
  vCenterVersion: "8.0.3.0"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-secret: reporting
    mooring.infrastructure.cluster.x-k8s.io/ledger.owed-node.9d7eb1a6-febb-492c-836c-fd4a378ea740: "{\"name\":\"departed\",\"time\":\"2026-12-31T07:39:58Z\"}"
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - vspherecluster.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: reporting
  name: reporting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: reporting
    uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
  uid: 5b2953a1-f071-4d50-b2f8-b666d16dddec
spec:
  controlPlaneEndpoint:
    host: "127.0.0.1"
    port: 26401
  identityRef:
    kind: Secret
    name: reporting
  server: 127.0.0.1:20425
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:38:56Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 1
    reason: Available
    status: "True"
    type: VCenterAvailable
  - lastTransitionTime: "2026-12-31T07:39:27Z"
    message: |-
      The workload API cannot be reached (no answer in time). Cluster API cannot reach it either
      Next: VMs are cloned, powered and destroyed as usual; drains and joins wait for it
    observedGeneration: 1
    reason: Unreachable
    status: "False"
    type: WorkloadAPIReachable
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:56Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: VCenterAvailable
  initialization:
    provisioned: true
  vCenterVersion: "8.0.3.0"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-secret: stages
    mooring.infrastructure.cluster.x-k8s.io/created-by-mooring: "true"
    mooring.infrastructure.cluster.x-k8s.io/ledger.abandoned.676f6062-47fb-452a-9f34-3c22c9bf1dff: "{\"name\":\"abandoned\",\"time\":\"2026-12-31T07:40:51Z\"}"
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:48Z"
  finalizers:
  - vspherecluster.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: stages
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: stages
    uid: 2c29a5f5-b18e-4bad-a685-f5bc52766ffb
  uid: 010904e2-18b9-4e04-a7ec-c7a1a2fac866
spec:
  controlPlaneEndpoint:
    host: "127.0.0.1"
    port: 6443
  identityRef:
    kind: Secret
    name: stages
  server: 127.0.0.1:20425
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:48Z"
    message: ""
    observedGeneration: 1
    reason: Available
    status: "True"
    type: VCenterAvailable
  - lastTransitionTime: "2026-12-31T07:40:51Z"
    message: >-
      Repair has stopped, since 3 of this vCenter's 12 machines have failed within
      1h, which is more than 20%. Check that vCenter is seen truly; to repair some
      anyway, name them in the annotation
      mooring.infrastructure.cluster.x-k8s.io/release-machines
    observedGeneration: 1
    reason: TooManyFailures
    status: "True"
    type: RepairBraked
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:48Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:48Z"
        status: "True"
        type: VCenterAvailable
  initialization:
    provisioned: true
  vCenterVersion: "8.0.3.0"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: braked-md-0
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 4f4b1c6e-78c7-42d9-ba39-6097e1adbe64
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=ba396097e1adbe644f4b1c6e78c742d1
      deletion=ba396097e1adbe644f4b1c6e78c742d2 repair=ba396097e1adbe644f4b1c6e78c742d3
  creationTimestamp: "2026-12-31T07:40:44Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    cluster.x-k8s.io/set-name: braked-md-0-lct52
    machine-template-hash: 3582519980-lct52
  name: braked-md-0-lct52-c2854
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: braked-md-0-lct52-c2854
    uid: ae065830-5fee-4721-b84f-9e4c4bbdc56e
  uid: 4f4b1c6e-78c7-42d9-ba39-6097e1adbe64
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://30980a73-49a4-42ec-b4fb-c94e445df527
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "192.0.2.17"
    type: ExternalIP
  - address: braked-md-0-lct52-c2854
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.17"
    macAddr: 00:0c:29:35:32:37
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: braked-md-0
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 0da9b334-0ebb-4545-b2e3-7858c9bb1c60
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=b2e37858c9bb1c600da9b3340ebb4541
      deletion=b2e37858c9bb1c600da9b3340ebb4542 repair=b2e37858c9bb1c600da9b3340ebb4543
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    cluster.x-k8s.io/set-name: braked-md-0-lct52
    machine-template-hash: 3582519980-lct52
  name: braked-md-0-lct52-v99rv
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: braked-md-0-lct52-v99rv
    uid: bddcf1d8-a14b-4001-be43-014b242e5793
  uid: 0da9b334-0ebb-4545-b2e3-7858c9bb1c60
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://f4228265-7d4a-42ab-9fea-c31c3bd95f7c
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "192.0.2.16"
    type: ExternalIP
  - address: braked-md-0-lct52-v99rv
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  - lastTransitionTime: "2026-12-31T07:40:54Z"
    message: |-
      The Machine's VM is missing. Repair has stopped, since 2 of this cluster's 3 machines have failed within 1h, which is more than 20%: check that vCenter is seen truly
      Command: mooring release -n recorded-release braked-md-0-lct52-v99rv
    observedGeneration: 2
    reason: Braked
    status: "True"
    type: RepairPending
  - lastTransitionTime: "2026-12-31T07:40:59Z"
    message: |-
      The VM is missing from vCenter, and nobody was seen to destroy it. That is not acted on, because 2 of this cluster's 3 machines have failed within 1h, which is more than 20%
      Command: mooring release -n recorded-release braked-md-0-lct52-v99rv
    observedGeneration: 2
    reason: Braked
    status: Unknown
    type: VirtualMachineLocated
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.16"
    macAddr: 00:0c:29:66:37:63
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: braked-md-0
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 9251de07-0331-43af-a249-a7862598d03e
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=a249a7862598d03e9251de07033143a1
      deletion=a249a7862598d03e9251de07033143a2 repair=a249a7862598d03e9251de07033143a3
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
    cluster.x-k8s.io/deployment-name: braked-md-0
    cluster.x-k8s.io/set-name: braked-md-0-lct52
    machine-template-hash: 3582519980-lct52
  name: braked-md-0-lct52-vjf4x
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: braked-md-0-lct52-vjf4x
    uid: 191a87c2-46d1-4336-aec8-5394195ac5bc
  uid: 9251de07-0331-43af-a249-a7862598d03e
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://ce2a63c4-c7f6-46fa-8dfe-75f137923bc1
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "192.0.2.14"
    type: ExternalIP
  - address: braked-md-0-lct52-vjf4x
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.14"
    macAddr: 00:0c:29:62:63:31
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/owned-as: ec18dd47-13a8-4bb2-b262-512ce8c66248
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=b262512ce8c66248ec18dd4713a84bb1
      deletion=b262512ce8c66248ec18dd4713a84bb2 repair=b262512ce8c66248ec18dd4713a84bb3
  creationTimestamp: "2026-12-31T07:41:03Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: cloning
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: cloning
    uid: 54b66160-1d75-4510-83c7-1f1bb3d421b4
  uid: ec18dd47-13a8-4bb2-b262-512ce8c66248
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:41:08Z"
    message: |-
      * VirtualMachineProvisioned: vCenter is cloning node-template
        Next: The VM is configured and powered on
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:41:08Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:41:08Z"
    message: |-
      vCenter is cloning node-template
      Next: The VM is configured and powered on
    observedGeneration: 1
    reason: WaitingForClone
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:41:08Z"
        message: |-
          * VirtualMachineProvisioned: vCenter is cloning node-template
            Next: The VM is configured and powered on
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:41:08Z"
        message: |-
          vCenter is cloning node-template
          Next: The VM is configured and powered on
        reason: WaitingForClone
        severity: Info
        status: "False"
        type: VMProvisioned
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 18c0cf2c-9655-4c23-9f9d-53d694a7a2ea
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=9f9d53d694a7a2ea18c0cf2c96554c21
      deletion=9f9d53d694a7a2ea18c0cf2c96554c22 repair=9f9d53d694a7a2ea18c0cf2c96554c23
  creationTimestamp: "2026-12-31T07:40:50Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2026-12-31T07:40:57Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: deleting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: deleting
    uid: d77a909c-b363-4336-945c-b39a73d79ab1
  uid: 18c0cf2c-9655-4c23-9f9d-53d694a7a2ea
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.mooring.test
        kind: LabPool
        name: lab
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://f2fa85f2-cac7-4692-8e11-393a7ef14338
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "198.51.100.12"
    type: ExternalIP
  - address: deleting
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      * VirtualMachineProvisioned: The guest was asked to shut down
        Next: The power is cut if it does not stop in time
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      The guest was asked to shut down
      Next: The power is cut if it does not stop in time
    observedGeneration: 3
    reason: Deleting
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: |-
          * VirtualMachineProvisioned: The guest was asked to shut down
            Next: The power is cut if it does not stop in time
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: |-
          The guest was asked to shut down
          Next: The power is cut if it does not stop in time
        reason: Deleting
        severity: Info
        status: "False"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "198.51.100.12"
    macAddr: 00:0c:29:33:33:38
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 4c25ef6b-9f01-45c0-b84b-be4a43756124
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=b84bbe4a437561244c25ef6b9f0145c1
      deletion=b84bbe4a437561244c25ef6b9f0145c2 repair=b84bbe4a437561244c25ef6b9f0145c3
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: mistyped
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: mistyped
    uid: 6d4a6d4b-954e-45aa-a9ee-e1e7f579f5d8
  uid: 4c25ef6b-9f01-45c0-b84b-be4a43756124
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: no-such-template
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: "* VirtualMachineProvisioned: spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: "spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
    observedGeneration: 1
    reason: NotProvisioned
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        message: "* VirtualMachineProvisioned: spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        message: "spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
        reason: NotProvisioned
        severity: Warning
        status: "False"
        type: VMProvisioned
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: reporting
    machine.cluster.x-k8s.io/certificates-expiry: "2099-01-01T00:00:00Z"
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 7058679e-272d-4394-901e-d539d045a8a9
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=901ed539d045a8a97058679e272d4391
      deletion=901ed539d045a8a97058679e272d4392 repair=901ed539d045a8a97058679e272d4393
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/control-plane: ""
    cluster.x-k8s.io/control-plane-name: reporting
  name: reporting-dfxnq
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: reporting-dfxnq
    uid: a9491c20-84f4-45ee-ad9f-1bb5a6f4430f
  uid: 7058679e-272d-4394-901e-d539d045a8a9
spec:
  cloneMode: fullClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 8192
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 4
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://15ec8037-62e5-4363-81a2-99b781d82537
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "192.0.2.10"
    type: ExternalIP
  - address: reporting-dfxnq
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.10"
    macAddr: 00:0c:29:35:33:37
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: reporting-worker
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 6245538d-5679-4bbb-bdf8-02a1757d206b
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=bdf802a1757d206b6245538d56794bb1
      deletion=bdf802a1757d206b6245538d56794bb2 repair=bdf802a1757d206b6245538d56794bb3
  creationTimestamp: "2026-12-31T07:39:11Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    cluster.x-k8s.io/set-name: reporting-md-0-w4l6f
    machine-template-hash: 45920941-w4l6f
  name: reporting-md-0-w4l6f-7kptp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: reporting-md-0-w4l6f-7kptp
    uid: dc2e6f47-c7c6-4acd-b81c-656a4b952696
  uid: 6245538d-5679-4bbb-bdf8-02a1757d206b
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://15f7be86-c64d-4a21-9190-d481c51800d7
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: reporting-md-0-w4l6f-7kptp
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
    observedGeneration: 2
    reason: NotFoundByBIOSUUID
    status: "False"
    type: VirtualMachineProvisioned
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: |-
      The Machine's VM was destroyed. It is not replaced, since the cluster's mooring.infrastructure.cluster.x-k8s.io/repair setting is report
      Command: kubectl -n recorded-release delete machine reporting-md-0-w4l6f-7kptp
    observedGeneration: 2
    reason: ReportOnly
    status: "True"
    type: RepairPending
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
        reason: NotFoundByBIOSUUID
        severity: Warning
        status: "False"
        type: VMProvisioned
  initialization:
    provisioned: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: VSphereMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: reporting-worker
    mooring.infrastructure.cluster.x-k8s.io/owned-as: 7ccea75e-21f8-4d34-a62f-579cadf8b9cf
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=a62f579cadf8b9cf7ccea75e21f84d31
      deletion=a62f579cadf8b9cf7ccea75e21f84d32 repair=a62f579cadf8b9cf7ccea75e21f84d33
  creationTimestamp: "2026-12-31T07:39:11Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/deployment-name: reporting-md-0
    cluster.x-k8s.io/set-name: reporting-md-0-w4l6f
    machine-template-hash: 45920941-w4l6f
  name: reporting-md-0-w4l6f-c5dlp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: reporting-md-0-w4l6f-c5dlp
    uid: 0aa20ade-cfd6-4038-bb7a-03684c3df165
  uid: 7ccea75e-21f8-4d34-a62f-579cadf8b9cf
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://fd9b053e-1e07-47bd-b48f-1545858d6e5b
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "192.0.2.11"
    type: ExternalIP
  - address: reporting-md-0-w4l6f-c5dlp
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.11"
    macAddr: 00:0c:29:65:35:62
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/owned-as: a112fa5b-e9b6-4670-b475-15e950fdfcc3
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=b47515e950fdfcc3a112fa5be9b64671
      deletion=b47515e950fdfcc3a112fa5be9b64672 repair=b47515e950fdfcc3a112fa5be9b64673
  creationTimestamp: "2026-12-31T07:40:48Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: running
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: running
    uid: a71a0aa0-a91b-41c6-8743-dbc0122a7250
  uid: a112fa5b-e9b6-4670-b475-15e950fdfcc3
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.mooring.test
        kind: LabPool
        name: lab
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://8f1c8bf8-9fb6-49f1-bef3-0c53f1bd3b26
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  addresses:
  - address: "198.51.100.10"
    type: ExternalIP
  - address: running
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: VMProvisioned
  initialization:
    provisioned: true
  network:
  - connected: true
    ipAddrs:
    - "198.51.100.10"
    macAddr: 00:0c:29:62:32:36
    networkName: VM Network
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachine
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/owned-as: d5bf955f-c005-4bce-bc5d-a57316082166
    mooring.infrastructure.cluster.x-k8s.io/traces: >-
      provisioning=bc5da57316082166d5bf955fc0054bc1
      deletion=bc5da57316082166d5bf955fc0054bc2 repair=bc5da57316082166d5bf955fc0054bc3
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - vspheremachine.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: unaddressed
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: unaddressed
    uid: 870b57f1-04b2-43b1-9893-0ea0cb82ab48
  uid: d5bf955f-c005-4bce-bc5d-a57316082166
spec:
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.mooring.test
        kind: LabPool
        name: lab
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  providerID: vsphere://dc9cd02f-f599-4c32-a328-b8ee800fee68
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: |-
      * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
        Next: A VM that has not run yet waits for its address
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: |-
      The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
      Next: A VM that has not run yet waits for its address
    observedGeneration: 2
    reason: WaitingForIPAddress
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: |-
          * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
            Next: A VM that has not run yet waits for its address
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: |-
          The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
          Next: A VM that has not run yet waits for its address
        reason: WaitingForIPAddress
        severity: Info
        status: "False"
        type: VMProvisioned
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  creationTimestamp: "2026-12-31T07:40:38Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked-md-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: braked
    uid: db4b4f9f-d50d-4d0a-98b1-40c17693f475
  uid: 26cf5856-dd0d-4efa-8414-911a6a27bb84
spec:
  template:
    spec:
      cloneMode: linkedClone
      datacenter: DC0
      datastore: LocalDS_0
      folder: /DC0/vm/kubernetes
      memoryMiB: 4096
      network:
        devices:
        - dhcp4: true
          networkName: VM Network
      numCPUs: 2
      os: Linux
      powerOffMode: trySoft
      resourcePool: /DC0/host/DC0_C0/Resources
      server: 127.0.0.1:20425
      template: node-template
status:
  capacity:
    cpu: "2"
    memory: 4096Mi
  nodeInfo:
    architecture: amd64
    operatingSystem: linux
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  creationTimestamp: "2026-12-31T07:38:56Z"
  generation: 1
  name: reporting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: reporting
    uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
  uid: 02c3c64d-3b8f-4dc7-80cf-96b1a507b8c3
spec:
  template:
    spec:
      cloneMode: fullClone
      datacenter: DC0
      datastore: LocalDS_0
      folder: /DC0/vm/kubernetes
      memoryMiB: 8192
      network:
        devices:
        - dhcp4: true
          networkName: VM Network
      numCPUs: 4
      os: Linux
      powerOffMode: trySoft
      resourcePool: /DC0/host/DC0_C0/Resources
      server: 127.0.0.1:20425
      template: node-template
status:
  capacity:
    cpu: "4"
    memory: 8192Mi
  nodeInfo:
    architecture: amd64
    operatingSystem: linux
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  creationTimestamp: "2026-12-31T07:38:56Z"
  generation: 1
  name: reporting-worker
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: reporting
    uid: 943cd3b0-ae79-4c68-b7b1-3cc4c9bc6ac5
  uid: d64f6815-ee12-4aba-a1d4-34c5fc595c28
spec:
  template:
    spec:
      cloneMode: linkedClone
      datacenter: DC0
      datastore: LocalDS_0
      folder: /DC0/vm/kubernetes
      memoryMiB: 4096
      network:
        devices:
        - dhcp4: true
          networkName: VM Network
      numCPUs: 2
      os: Linux
      powerOffMode: trySoft
      resourcePool: /DC0/host/DC0_C0/Resources
      server: 127.0.0.1:20425
      template: node-template
status:
  capacity:
    cpu: "2"
    memory: 4096Mi
  nodeInfo:
    architecture: amd64
    operatingSystem: linux
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: braked-md-0-lct52-c2854
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"6e8a2a15-2024-4ffd-9da3-b2d96bdf8471\",\"biosUuid\":\"30980a73-49a4-42ec-b4fb-c94e445df527\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-106\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"192.0.2.17\"],\"networkDigest\":\"7144406297e1\",\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"52d35dbd-e3a9-493e-9e50-a43fa0113fdb\"}"
  creationTimestamp: "2026-12-31T07:40:44Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked-md-0-lct52-c2854
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: braked-md-0-lct52-c2854
    uid: 4f4b1c6e-78c7-42d9-ba39-6097e1adbe64
  uid: 52d35dbd-e3a9-493e-9e50-a43fa0113fdb
spec:
  biosUUID: 30980a73-49a4-42ec-b4fb-c94e445df527
  bootstrapRef:
    name: braked-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "192.0.2.17"
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:45Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.17"
    macAddr: 00:0c:29:35:32:37
    networkName: VM Network
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-106
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: braked-md-0-lct52-v99rv
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"6bbfc1ee-e3f4-4176-b747-982cc7c5613c\",\"biosUuid\":\"f4228265-7d4a-42ab-9fea-c31c3bd95f7c\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-95\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"192.0.2.16\"],\"networkDigest\":\"7144406297e1\",\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"476e211e-4320-4b2a-9c2d-3d14f21779ae\"}"
  creationTimestamp: "2026-12-31T07:40:39Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked-md-0-lct52-v99rv
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: braked-md-0-lct52-v99rv
    uid: 0da9b334-0ebb-4545-b2e3-7858c9bb1c60
  uid: 476e211e-4320-4b2a-9c2d-3d14f21779ae
spec:
  biosUUID: f4228265-7d4a-42ab-9fea-c31c3bd95f7c
  bootstrapRef:
    name: braked-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "192.0.2.16"
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  - lastTransitionTime: "2026-12-31T07:40:54Z"
    message: |-
      The Machine's VM is missing. Repair has stopped, since 2 of this cluster's 3 machines have failed within 1h, which is more than 20%: check that vCenter is seen truly
      Command: mooring release -n recorded-release braked-md-0-lct52-v99rv
    observedGeneration: 2
    reason: Braked
    status: "True"
    type: RepairPending
  - lastTransitionTime: "2026-12-31T07:40:59Z"
    message: |-
      The VM is missing from vCenter, and nobody was seen to destroy it. That is not acted on, because 2 of this cluster's 3 machines have failed within 1h, which is more than 20%
      Command: mooring release -n recorded-release braked-md-0-lct52-v99rv
    observedGeneration: 2
    reason: Braked
    status: Unknown
    type: VirtualMachineLocated
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.16"
    macAddr: 00:0c:29:66:37:63
    networkName: VM Network
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-95
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: braked-md-0-lct52-vjf4x
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"29d7513e-6fa1-4536-aeba-63db39e285f6\",\"biosUuid\":\"ce2a63c4-c7f6-46fa-8dfe-75f137923bc1\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-87\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"192.0.2.14\"],\"networkDigest\":\"7144406297e1\",\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"09d8dc8c-cc9d-4738-82e3-90ae0165ebe7\"}"
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked-md-0-lct52-vjf4x
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: braked-md-0-lct52-vjf4x
    uid: 9251de07-0331-43af-a249-a7862598d03e
  uid: 09d8dc8c-cc9d-4738-82e3-90ae0165ebe7
spec:
  biosUUID: ce2a63c4-c7f6-46fa-8dfe-75f137923bc1
  bootstrapRef:
    name: braked-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "192.0.2.14"
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:39Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:39Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.14"
    macAddr: 00:0c:29:62:63:31
    networkName: VM Network
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-87
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: cloning
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"attempted\",\"instanceUuid\":\"33565920-22c5-448d-ae08-d0d8a323b69f\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"folder\":\"group-48\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"85104fed-0b54-416e-accd-2eec1b616574\"}"
  creationTimestamp: "2026-12-31T07:41:03Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: cloning
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: cloning
    uid: ec18dd47-13a8-4bb2-b262-512ce8c66248
  uid: 85104fed-0b54-416e-accd-2eec1b616574
spec:
  bootstrapRef:
    name: stages-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:41:08Z"
    message: |-
      * VirtualMachineProvisioned: vCenter is cloning node-template
        Next: The VM is configured and powered on
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:41:08Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:41:08Z"
    message: |-
      vCenter is cloning node-template
      Next: The VM is configured and powered on
    observedGeneration: 1
    reason: WaitingForClone
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:41:08Z"
        message: |-
          * VirtualMachineProvisioned: vCenter is cloning node-template
            Next: The VM is configured and powered on
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:41:08Z"
        message: |-
          vCenter is cloning node-template
          Next: The VM is configured and powered on
        reason: WaitingForClone
        severity: Info
        status: "False"
        type: VMProvisioned
  taskRef: task-136
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: deleting
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"349d771b-e467-4628-9ca0-3efd84bebf5c\",\"biosUuid\":\"f2fa85f2-cac7-4692-8e11-393a7ef14338\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-125\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"198.51.100.12\"],\"networkDigest\":\"bce686725ccc\",\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"7e781d7f-ebe2-424c-ac3d-3c0a82a1cbcd\"}"
  creationTimestamp: "2026-12-31T07:40:50Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2026-12-31T07:40:57Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: deleting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: deleting
    uid: 18c0cf2c-9655-4c23-9f9d-53d694a7a2ea
  uid: 7e781d7f-ebe2-424c-ac3d-3c0a82a1cbcd
spec:
  biosUUID: f2fa85f2-cac7-4692-8e11-393a7ef14338
  bootstrapRef:
    name: stages-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.mooring.test
        kind: LabPool
        name: lab
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "198.51.100.12"
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      * VirtualMachineProvisioned: The guest was asked to shut down
        Next: The power is cut if it does not stop in time
    observedGeneration: 3
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:50Z"
    message: ""
    observedGeneration: 2
    reason: Fulfilled
    status: "True"
    type: IPAddressClaimsFulfilled
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: |-
      The guest was asked to shut down
      Next: The power is cut if it does not stop in time
    observedGeneration: 3
    reason: Deleting
    status: "False"
    type: VirtualMachineProvisioned
  - lastTransitionTime: "2026-12-31T07:41:03Z"
    message: The guest was asked to shut down
    observedGeneration: 3
    reason: InProgress
    status: "False"
    type: GuestSoftPowerOffSucceeded
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: |-
          * VirtualMachineProvisioned: The guest was asked to shut down
            Next: The power is cut if it does not stop in time
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:50Z"
        status: "True"
        type: IPAddressClaimed
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: |-
          The guest was asked to shut down
          Next: The power is cut if it does not stop in time
        reason: Deleting
        severity: Info
        status: "False"
        type: VMProvisioned
      - lastTransitionTime: "2026-12-31T07:41:03Z"
        message: The guest was asked to shut down
        reason: InProgress
        severity: Info
        status: "False"
        type: GuestSoftPowerOffSucceeded
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "198.51.100.12"
    macAddr: 00:0c:29:33:33:38
    networkName: VM Network
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-125
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: ghost
    mooring.infrastructure.cluster.x-k8s.io/stand-in: "true"
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"0dc1e4d0-2b27-4943-8af4-385a494438ec\",\"biosUuid\":\"75ce4c53-26d0-4dca-b437-e16b46eedc43\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-130\",\"folder\":\"group-48\",\"host\":\"host-24\",\"firstAddresses\":[\"198.51.100.13\"],\"networkDigest\":\"f7d5d95e2efc\",\"seenBy\":\"62ed5e04-8430-46b0-b5b4-c2e2f70c18b1\"}"
  creationTimestamp: "2026-12-31T07:40:51Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: ghost-stand-in
  namespace: recorded-release
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Machine
    name: ghost
    uid: be7ca42b-af61-4704-b2c3-4e7171bc8c7c
  uid: 62ed5e04-8430-46b0-b5b4-c2e2f70c18b1
spec:
  biosUUID: 75ce4c53-26d0-4dca-b437-e16b46eedc43
  network:
    devices: []
  os: Linux
  powerOffMode: trySoft
  template: unknown
status:
  addresses:
  - "198.51.100.13"
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:51Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:51Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:51Z"
    message: ""
    observedGeneration: 1
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: |-
      The Machine's VSphereMachine is gone, and its VM is not known to be. A restore in progress looks the same, so both are kept until the Machine is deleted
      Command: kubectl -n recorded-release delete machine ghost
    observedGeneration: 1
    reason: GhostMachine
    status: "True"
    type: RepairPending
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:51Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:51Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "198.51.100.13"
    macAddr: 00:0c:29:63:34:33
    networkName: VM Network
  ready: true
  vmRef: VirtualMachine:vm-130
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: mistyped
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"notAttempted\",\"instanceUuid\":\"6e5a04b3-6780-4f51-ba35-8b2d08e97e06\"}"
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: mistyped
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: mistyped
    uid: 4c25ef6b-9f01-45c0-b84b-be4a43756124
  uid: 606592a2-78ea-4fe9-a12d-29b2a3a4197a
spec:
  bootstrapRef:
    name: stages-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: no-such-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: "* VirtualMachineProvisioned: spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
    observedGeneration: 1
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:52Z"
    message: "spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
    observedGeneration: 1
    reason: NotProvisioned
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        message: "* VirtualMachineProvisioned: spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:52Z"
        message: "spec.template: template \"no-such-template\" matches no VM or template that the vCenter account can see"
        reason: NotProvisioned
        severity: Warning
        status: "False"
        type: VMProvisioned
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: reporting-dfxnq
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"dffb523c-c915-4872-993e-c2bf2f778f7f\",\"biosUuid\":\"15ec8037-62e5-4363-81a2-99b781d82537\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-55\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"ownDisks\":[203],\"firstAddresses\":[\"192.0.2.10\"],\"networkDigest\":\"7144406297e1\",\"seenBy\":\"34e041ce-2b91-4993-92c0-26a9b8c49828\"}"
  creationTimestamp: "2026-12-31T07:38:57Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
    cluster.x-k8s.io/control-plane: ""
  name: reporting-dfxnq
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: reporting-dfxnq
    uid: 7058679e-272d-4394-901e-d539d045a8a9
  uid: 34e041ce-2b91-4993-92c0-26a9b8c49828
spec:
  biosUUID: 15ec8037-62e5-4363-81a2-99b781d82537
  bootstrapRef:
    name: reporting-dfxnq
  cloneMode: fullClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 8192
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 4
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "192.0.2.10"
  cloneMode: fullClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:38:57Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:38:57Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.10"
    macAddr: 00:0c:29:35:33:37
    networkName: VM Network
  ready: true
  vmRef: VirtualMachine:vm-55
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: reporting-md-0-w4l6f-7kptp
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"891a7e23-1fb9-46d6-99fb-4dbd4ead39ff\",\"biosUuid\":\"15f7be86-c64d-4a21-9190-d481c51800d7\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-64\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"192.0.2.12\"],\"networkDigest\":\"7144406297e1\",\"seenBy\":\"94530307-e29f-4a6d-8c0c-376f8b694de1\",\"departure\":{\"destroyed\":{\"user\":\"admin\",\"time\":\"2026-12-31T07:39:14Z\"}}}"
  creationTimestamp: "2026-12-31T07:39:12Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
  name: reporting-md-0-w4l6f-7kptp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: reporting-md-0-w4l6f-7kptp
    uid: 6245538d-5679-4bbb-bdf8-02a1757d206b
  uid: 94530307-e29f-4a6d-8c0c-376f8b694de1
spec:
  biosUUID: 15f7be86-c64d-4a21-9190-d481c51800d7
  bootstrapRef:
    name: reporting-md-0-w4l6f-7kptp
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:39:14Z"
    message: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
    observedGeneration: 2
    reason: NotFoundByBIOSUUID
    status: "False"
    type: VirtualMachineProvisioned
  - lastTransitionTime: "2026-12-31T07:40:45Z"
    message: |-
      The Machine's VM was destroyed. It is not replaced, since the cluster's mooring.infrastructure.cluster.x-k8s.io/repair setting is report
      Command: kubectl -n recorded-release delete machine reporting-md-0-w4l6f-7kptp
    observedGeneration: 2
    reason: ReportOnly
    status: "True"
    type: RepairPending
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: "* VirtualMachineProvisioned: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z"
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:14Z"
        message: The VM was destroyed in vCenter by admin at 2026-12-31T07:39:14Z
        reason: NotFoundByBIOSUUID
        severity: Warning
        status: "False"
        type: VMProvisioned
  host: DC0_C0_H0
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-64
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: reporting-md-0-w4l6f-c5dlp
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"00b54d58-fee9-41e9-bf19-a596309fb22e\",\"biosUuid\":\"fd9b053e-1e07-47bd-b48f-1545858d6e5b\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-61\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"192.0.2.11\"],\"networkDigest\":\"7144406297e1\",\"seenBy\":\"6209890f-daf6-4394-8018-2256ad1ae991\"}"
  creationTimestamp: "2026-12-31T07:39:12Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: reporting
  name: reporting-md-0-w4l6f-c5dlp
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: reporting-md-0-w4l6f-c5dlp
    uid: 7ccea75e-21f8-4d34-a62f-579cadf8b9cf
  uid: 6209890f-daf6-4394-8018-2256ad1ae991
spec:
  biosUUID: fd9b053e-1e07-47bd-b48f-1545858d6e5b
  bootstrapRef:
    name: reporting-md-0-w4l6f-c5dlp
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - dhcp4: true
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "192.0.2.11"
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:39:12Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:39:12Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "192.0.2.11"
    macAddr: 00:0c:29:65:35:62
    networkName: VM Network
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-61
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: running
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"provisioned\",\"instanceUuid\":\"9c055868-b7a4-4010-8798-73167141f036\",\"biosUuid\":\"8f1c8bf8-9fb6-49f1-bef3-0c53f1bd3b26\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-115\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"firstAddresses\":[\"198.51.100.10\"],\"networkDigest\":\"bce686725ccc\",\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"5099ce2a-3c92-4809-a2e7-2d6209ca4e75\"}"
  creationTimestamp: "2026-12-31T07:40:49Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: running
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: running
    uid: a112fa5b-e9b6-4670-b475-15e950fdfcc3
  uid: 5099ce2a-3c92-4809-a2e7-2d6209ca4e75
spec:
  biosUUID: 8f1c8bf8-9fb6-49f1-bef3-0c53f1bd3b26
  bootstrapRef:
    name: stages-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.mooring.test
        kind: LabPool
        name: lab
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  addresses:
  - "198.51.100.10"
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: Fulfilled
    status: "True"
    type: IPAddressClaimsFulfilled
  - lastTransitionTime: "2026-12-31T07:40:49Z"
    message: ""
    observedGeneration: 2
    reason: Provisioned
    status: "True"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: IPAddressClaimed
      - lastTransitionTime: "2026-12-31T07:40:49Z"
        status: "True"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: true
    ipAddrs:
    - "198.51.100.10"
    macAddr: 00:0c:29:62:32:36
    networkName: VM Network
  ready: true
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-115
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereVM
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/machine: unaddressed
    mooring.infrastructure.cluster.x-k8s.io/vm: "{\"stage\":\"cloned\",\"instanceUuid\":\"8214608a-6352-4c48-af7d-81842292a271\",\"biosUuid\":\"dc9cd02f-f599-4c32-a328-b8ee800fee68\",\"vcenter\":\"465a5b2d-8ee2-4a8d-9337-12236e842f62\",\"reference\":\"vm-135\",\"folder\":\"group-48\",\"host\":\"host-24\",\"template\":\"vm-50\",\"snapshot\":\"snapshot-52\",\"ownDisks\":[203],\"toWipe\":\"guestinfo.userdata\",\"seenBy\":\"8754049d-d069-4f0c-853c-7088a54251ac\"}"
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: unaddressed
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereMachine
    name: unaddressed
    uid: d5bf955f-c005-4bce-bc5d-a57316082166
  uid: 8754049d-d069-4f0c-853c-7088a54251ac
spec:
  biosUUID: dc9cd02f-f599-4c32-a328-b8ee800fee68
  bootstrapRef:
    name: stages-bootstrap
  cloneMode: linkedClone
  datacenter: DC0
  datastore: LocalDS_0
  folder: /DC0/vm/kubernetes
  memoryMiB: 4096
  network:
    devices:
    - addressesFromPools:
      - apiGroup: ipam.mooring.test
        kind: LabPool
        name: lab
      networkName: VM Network
  numCPUs: 2
  os: Linux
  powerOffMode: trySoft
  resourcePool: /DC0/host/DC0_C0/Resources
  server: 127.0.0.1:20425
  template: node-template
  thumbprint: 55:1C:11:8B:21:EB:96:99:7E:BB:4F:B0:DF:47:26:AB:EF:99:26:6C
status:
  cloneMode: linkedClone
  conditions:
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: |-
      * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
        Next: A VM that has not run yet waits for its address
    observedGeneration: 2
    reason: NotReady
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: |-
      The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
      Next: A VM that has not run yet waits for its address
    observedGeneration: 2
    reason: WaitingForIPAddress
    status: "False"
    type: IPAddressClaimsFulfilled
  - lastTransitionTime: "2026-12-31T07:40:57Z"
    message: |-
      The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
      Next: A VM that has not run yet waits for its address
    observedGeneration: 2
    reason: WaitingForIPAddress
    status: "False"
    type: VirtualMachineProvisioned
  deprecated:
    v1beta1:
      conditions:
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: |-
          * VirtualMachineProvisioned: The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
            Next: A VM that has not run yet waits for its address
        reason: NotReady
        severity: Warning
        status: "False"
        type: Ready
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: |-
          The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
          Next: A VM that has not run yet waits for its address
        reason: WaitingForIPAddress
        severity: Info
        status: "False"
        type: IPAddressClaimed
      - lastTransitionTime: "2026-12-31T07:40:57Z"
        message: |-
          The LabPool lab has given the IPAddressClaim unaddressed-0-0 no address
          Next: A VM that has not run yet waits for its address
        reason: WaitingForIPAddress
        severity: Info
        status: "False"
        type: VMProvisioned
  host: DC0_C0_H0
  network:
  - connected: false
    macAddr: 00:0c:29:65:36:38
    networkName: VM Network
  snapshot: snapshot-52
  vmRef: VirtualMachine:vm-135
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-for: 7a9eb2f6-8fd8-47d2-9fab-f985d0c01b0a
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:50Z"
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: abandoned-0-0
  namespace: recorded-release
  uid: f47f95dd-d046-4cd8-a254-46d16fcbaf6e
spec:
  clusterName: stages
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
status:
  addressRef:
    name: abandoned-0-0
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-for: 349d771b-e467-4628-9ca0-3efd84bebf5c
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:50Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: deleting-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereVM
    name: deleting
    uid: 7e781d7f-ebe2-424c-ac3d-3c0a82a1cbcd
  uid: db082e7f-f921-4897-901f-21cf153668d7
spec:
  clusterName: stages
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
status:
  addressRef:
    name: deleting-0-0
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-for: 0dc1e4d0-2b27-4943-8af4-385a494438ec
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:50Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2026-12-31T07:40:51Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: ghost-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereVM
    name: ghost
    uid: 60663f64-b07b-4019-b037-4fd70f6d5d97
  uid: 9fde46b1-76fb-402d-ba22-3badf0e93dc9
spec:
  clusterName: stages
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
status:
  addressRef:
    name: ghost-0-0
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-for: 9c055868-b7a4-4010-8798-73167141f036
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:49Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: running-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereVM
    name: running
    uid: 5099ce2a-3c92-4809-a2e7-2d6209ca4e75
  uid: c21d7d93-a438-4d8b-bba5-fede631d4671
spec:
  clusterName: stages
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
status:
  addressRef:
    name: running-0-0
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddressClaim
metadata:
  annotations:
    mooring.infrastructure.cluster.x-k8s.io/claimed-for: 8214608a-6352-4c48-af7d-81842292a271
    mooring.infrastructure.cluster.x-k8s.io/vcenter: 465a5b2d-8ee2-4a8d-9337-12236e842f62
  creationTimestamp: "2026-12-31T07:40:52Z"
  finalizers:
  - vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: unaddressed-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereVM
    name: unaddressed
    uid: 8754049d-d069-4f0c-853c-7088a54251ac
  uid: 6bf6e023-ef06-4a97-9011-c3020e8e0282
spec:
  clusterName: stages
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-31T07:40:50Z"
  generation: 1
  name: abandoned-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    kind: IPAddressClaim
    name: abandoned-0-0
    uid: f47f95dd-d046-4cd8-a254-46d16fcbaf6e
  uid: a080c726-7fa9-452f-bf06-5c5c4b6203d5
spec:
  address: "198.51.100.11"
  claimRef:
    name: abandoned-0-0
  gateway: "198.51.100.1"
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
  prefix: 24
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-31T07:40:50Z"
  generation: 1
  name: deleting-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    kind: IPAddressClaim
    name: deleting-0-0
    uid: db082e7f-f921-4897-901f-21cf153668d7
  uid: 7e84937d-0546-4d19-ae15-d9a42f669575
spec:
  address: "198.51.100.12"
  claimRef:
    name: deleting-0-0
  gateway: "198.51.100.1"
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
  prefix: 24
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-31T07:40:50Z"
  generation: 1
  name: ghost-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    kind: IPAddressClaim
    name: ghost-0-0
    uid: 9fde46b1-76fb-402d-ba22-3badf0e93dc9
  uid: 9b562fb2-8267-4f6f-b47f-06717180aa3e
spec:
  address: "198.51.100.13"
  claimRef:
    name: ghost-0-0
  gateway: "198.51.100.1"
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
  prefix: 24
---
apiVersion: ipam.cluster.x-k8s.io/v1beta2
kind: IPAddress
metadata:
  creationTimestamp: "2026-12-31T07:40:49Z"
  generation: 1
  name: running-0-0
  namespace: recorded-release
  ownerReferences:
  - apiVersion: ipam.cluster.x-k8s.io/v1beta2
    kind: IPAddressClaim
    name: running-0-0
    uid: c21d7d93-a438-4d8b-bba5-fede631d4671
  uid: 53882d64-f29c-43a1-9599-0259fb5d75c2
spec:
  address: "198.51.100.10"
  claimRef:
    name: running-0-0
  gateway: "198.51.100.1"
  poolRef:
    apiGroup: ipam.mooring.test
    kind: LabPool
    name: lab
  prefix: 24
---
apiVersion: v1
data:
  password: Y2x1c3Rlci1wYXNzd29yZA==
  username: Y2x1c3Rlcg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T07:40:38Z"
  finalizers:
  - vspherecluster/infrastructure.cluster.x-k8s.io
  name: braked
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereCluster
    name: braked
    uid: 86a7f2ec-f660-4d82-9b16-0e3e0f8d585e
  uid: 08d5e13d-5618-4d03-a9df-64967ad60671
type: Opaque
---
apiVersion: v1
data:
  format: Y2xvdWQtY29uZmln
  value: I2Nsb3VkLWNvbmZpZwo=
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T07:40:38Z"
  labels:
    cluster.x-k8s.io/cluster-name: braked
  name: braked-bootstrap
  namespace: recorded-release
  uid: 588e99df-805a-40a4-94a4-ae83416d68c3
type: Opaque
---
apiVersion: v1
data:
  password: Y2x1c3Rlci1wYXNzd29yZA==
  username: Y2x1c3Rlcg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T07:38:56Z"
  finalizers:
  - vspherecluster/infrastructure.cluster.x-k8s.io
  name: reporting
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereCluster
    name: reporting
    uid: 5b2953a1-f071-4d50-b2f8-b666d16dddec
  uid: d894cc65-e298-4015-9c29-13657e7a624b
type: Opaque
---
apiVersion: v1
data:
  password: Y2x1c3Rlci1wYXNzd29yZA==
  username: Y2x1c3Rlcg==
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T07:40:48Z"
  finalizers:
  - vspherecluster/infrastructure.cluster.x-k8s.io
  name: stages
  namespace: recorded-release
  ownerReferences:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: VSphereCluster
    name: stages
    uid: 010904e2-18b9-4e04-a7ec-c7a1a2fac866
  uid: 86c18f20-3fdd-464c-8f4c-2833e5fb7dc7
type: Opaque
---
apiVersion: v1
data:
  format: Y2xvdWQtY29uZmln
  value: I2Nsb3VkLWNvbmZpZwo=
kind: Secret
metadata:
  creationTimestamp: "2026-12-31T07:40:48Z"
  labels:
    cluster.x-k8s.io/cluster-name: stages
  name: stages-bootstrap
  namespace: recorded-release
  uid: debf8b91-5625-4ab8-8bd0-a178bcddb2f1
type: Opaque
