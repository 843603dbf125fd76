# A cluster of the class in clusterclass-template.yaml.
#include credentials
---
#include cluster-start
  topology:
    classRef:
      name: '${CLUSTER_CLASS_NAME}'
    version: '${KUBERNETES_VERSION}'
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - name: md-0
          class: '${CLUSTER_CLASS_NAME}-worker'
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: infraServer
        value:
          url: '${VSPHERE_SERVER}'
          thumbprint: '${VSPHERE_TLS_THUMBPRINT}'
      - name: credsSecretName
        value: '${CLUSTER_NAME}'
      - name: controlPlaneIpAddr
        value: '${CONTROL_PLANE_ENDPOINT_IP}'
      - name: controlPlanePort
        value: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
      - name: sshKey
        # Empty without a key: ${VSPHERE_SSH_AUTHORIZED_KEY:=""}
        value: |-
          ${VSPHERE_SSH_AUTHORIZED_KEY}
      - name: kubeVipPodManifest
        value: |
          #include kube-vip-pod
---
#include cloud-provider
