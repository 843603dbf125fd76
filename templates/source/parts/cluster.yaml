#include credentials
---
#include cluster-start
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: VSphereCluster
    name: '${CLUSTER_NAME}'
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: '${CLUSTER_NAME}'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
spec:
  server: '${VSPHERE_SERVER}'
  # Null if this is empty: ${VSPHERE_TLS_THUMBPRINT}
  thumbprint: ${VSPHERE_TLS_THUMBPRINT/${VSPHERE_TLS_THUMBPRINT:=.}/|-}
    ${VSPHERE_TLS_THUMBPRINT}
  identityRef:
    kind: Secret
    name: '${CLUSTER_NAME}'
  controlPlaneEndpoint:
    host: '${CONTROL_PLANE_ENDPOINT_IP}'
    port: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: '${CLUSTER_NAME}-md-0'
  namespace: '${NAMESPACE}'
spec:
  clusterName: '${CLUSTER_NAME}'
  replicas: ${WORKER_MACHINE_COUNT}
  selector:
    matchLabels: {}
  template:
    spec:
      clusterName: '${CLUSTER_NAME}'
      version: '${KUBERNETES_VERSION}'
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: '${CLUSTER_NAME}-worker'
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: '${CLUSTER_NAME}-md-0'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereRemediationTemplate
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
#include restart-first
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
spec:
  clusterName: '${CLUSTER_NAME}'
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: '${CLUSTER_NAME}'
  #include checks
  remediation:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereRemediationTemplate
      name: '${CLUSTER_NAME}'
---
#include cloud-provider
