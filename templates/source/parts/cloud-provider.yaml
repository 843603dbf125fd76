apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: '${CLUSTER_NAME}-cloud-provider'
  namespace: '${NAMESPACE}'
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: '${CLUSTER_NAME}'
  resources:
    - kind: Secret
      name: '${CLUSTER_NAME}-cloud-provider'
---
apiVersion: v1
kind: Secret
metadata:
  name: '${CLUSTER_NAME}-cloud-provider'
  namespace: '${NAMESPACE}'
  labels:
    mooring.infrastructure.cluster.x-k8s.io/login: ''
type: addons.cluster.x-k8s.io/resource-set
stringData:
  cloud-provider.yaml: |
    #include cloud-provider-objects
