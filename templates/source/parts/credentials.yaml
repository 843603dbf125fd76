apiVersion: v1
kind: Secret
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
  labels:
    mooring.infrastructure.cluster.x-k8s.io/login: ''
stringData:
  # A block keeps quotes and backslashes as they are.
  username: |2-
    ${VSPHERE_USERNAME}
  password: |2-
    ${VSPHERE_PASSWORD}
