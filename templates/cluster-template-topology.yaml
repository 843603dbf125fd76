# Generated from templates/source by templates/generate. Do not edit.
# A cluster of the class in clusterclass-template.yaml.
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
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
  labels:
    cluster.x-k8s.io/cluster-name: '${CLUSTER_NAME}'
spec:
  clusterNetwork:
    pods:
      cidrBlocks:
        - '${POD_CIDR:=192.168.0.0/16}'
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
          apiVersion: v1
          kind: Pod
          metadata:
            name: kube-vip
            namespace: kube-system
          spec:
            hostNetwork: true
            priorityClassName: system-node-critical
            containers:
              - name: kube-vip
                image: ${KUBE_VIP_IMAGE:=ghcr.io/kube-vip/kube-vip:v0.8.9}
                args: [manager]
                env:
                  - name: address
                    value: '${CONTROL_PLANE_ENDPOINT_IP}'
                  - name: port
                    value: '${CONTROL_PLANE_ENDPOINT_PORT:=6443}'
                  - name: vip_interface
                    value: ${VIP_NETWORK_INTERFACE:=""}
                  - {name: vip_cidr, value: '32'}
                  - {name: vip_arp, value: 'true'}
                  - {name: cp_enable, value: 'true'}
                  - {name: cp_namespace, value: kube-system}
                  - {name: vip_leaderelection, value: 'true'}
                  - {name: vip_leaseduration, value: '15'}
                  - {name: vip_renewdeadline, value: '10'}
                  - {name: vip_retryperiod, value: '2'}
                securityContext:
                  capabilities:
                    add: [NET_ADMIN, NET_RAW]
                volumeMounts:
                  - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
                  - {name: hosts, mountPath: /etc/hosts, readOnly: true}
            volumes:
              - name: kubeconfig
                hostPath: {path: /etc/kubernetes/admin.conf, type: File}
              - name: hosts
                hostPath: {path: /etc/kube-vip.hosts, type: File}
---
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
    apiVersion: v1
    kind: Secret
    metadata:
      name: vsphere-cloud-config
      namespace: kube-system
    stringData:
      vsphere.conf: |
        global:
          port: ${CPI_VSPHERE_PORT:=443}
          thumbprint: '${VSPHERE_TLS_THUMBPRINT}'
          insecureFlag: ${CPI_INSECURE:=false}
          user: |2-
            ${CPI_VSPHERE_USERNAME}
          password: |2-
            ${CPI_VSPHERE_PASSWORD}
        vcenter:
          '${VSPHERE_SERVER}':
            server: '${VSPHERE_SERVER}'
            datacenters:
              - |-
                ${VSPHERE_DATACENTER}
    ---
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: vsphere-cloud-controller-manager
      namespace: kube-system
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: vsphere-cloud-controller-manager
    rules:
      - {apiGroups: [''], resources: [nodes], verbs: [get, list, watch, update, patch, delete]}
      - {apiGroups: [''], resources: [nodes/status, services/status], verbs: [update, patch]}
      - {apiGroups: [''], resources: [services], verbs: [get, list, watch, update, patch]}
      - {apiGroups: ['', events.k8s.io], resources: [events], verbs: [create, update, patch]}
      # It watches Secrets even when its credentials are in its configuration.
      - {apiGroups: [''], resources: [secrets], verbs: [get, list, watch]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata:
      name: vsphere-cloud-controller-manager
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vsphere-cloud-controller-manager}
    subjects:
      - {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata:
      name: vsphere-cloud-controller-manager
      namespace: kube-system
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
    subjects:
      - {kind: ServiceAccount, namespace: kube-system, name: vsphere-cloud-controller-manager}
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: vsphere-cloud-controller-manager
      namespace: kube-system
    spec:
      selector:
        matchLabels: {app.kubernetes.io/name: vsphere-cloud-controller-manager}
      template:
        metadata:
          labels: {app.kubernetes.io/name: vsphere-cloud-controller-manager}
        spec:
          serviceAccountName: vsphere-cloud-controller-manager
          priorityClassName: system-node-critical
          # It has to run before any Node is initialised, or has a pod network.
          hostNetwork: true
          tolerations:
            - operator: Exists
          nodeSelector:
            node-role.kubernetes.io/control-plane: ''
          securityContext: {runAsUser: 1001}
          containers:
            - name: manager
              image: registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere:${CPI_IMAGE_K8S_VERSION}
              args: [--cloud-provider=vsphere, --cloud-config=/etc/cloud/vsphere.conf]
              resources:
                requests: {cpu: 100m}
              volumeMounts:
                - {name: config, mountPath: /etc/cloud, readOnly: true}
          volumes:
            - name: config
              secret: {secretName: vsphere-cloud-config}
