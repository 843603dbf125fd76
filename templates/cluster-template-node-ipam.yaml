# Generated from templates/source by templates/generate. Do not edit.
# Nodes with addresses from an IPAM pool, and kube-vip for the control plane endpoint.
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
spec:
  template:
    spec:
      retryLimit: 1
      timeoutSeconds: 300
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
  checks:
    nodeStartupTimeoutSeconds: 900
    # Not Ready=False, which a Node also is while it only lacks a CNI.
    unhealthyNodeConditions:
      - {type: Ready, status: Unknown, timeoutSeconds: 300}
  remediation:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereRemediationTemplate
      name: '${CLUSTER_NAME}'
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
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:
      template: |-
        ${VSPHERE_TEMPLATE}
      server: '${VSPHERE_SERVER}'
      datacenter: |-
        ${VSPHERE_DATACENTER}
      # These may be empty: ${VSPHERE_FOLDER} ${VSPHERE_RESOURCE_POOL} ${VSPHERE_DATASTORE} ${VSPHERE_STORAGE_POLICY}
      # What follows each key starts a block only if there is a value. The field is otherwise null, which
      # kubectl and Argo CD take for absent, as they would not an empty string.
      folder: ${VSPHERE_FOLDER/${VSPHERE_FOLDER:=.}/|-}
        ${VSPHERE_FOLDER}
      resourcePool: ${VSPHERE_RESOURCE_POOL/${VSPHERE_RESOURCE_POOL:=.}/|-}
        ${VSPHERE_RESOURCE_POOL}
      datastore: ${VSPHERE_DATASTORE/${VSPHERE_DATASTORE:=.}/|-}
        ${VSPHERE_DATASTORE}
      storagePolicyName: ${VSPHERE_STORAGE_POLICY/${VSPHERE_STORAGE_POLICY:=.}/|-}
        ${VSPHERE_STORAGE_POLICY}
      # A linked clone cannot grow its disk.
      cloneMode: fullClone
      numCPUs: ${VSPHERE_NUM_CPUS:=2}
      memoryMiB: ${VSPHERE_MEMORY_MIB:=8192}
      diskGiB: ${VSPHERE_DISK_GIB:=25}
      os: Linux
      powerOffMode: trySoft
      network:
        devices:
          - networkName: |-
              ${VSPHERE_NETWORK}
            addressesFromPools:
              - apiGroup: '${NODE_IPAM_POOL_API_GROUP}'
                kind: '${NODE_IPAM_POOL_KIND}'
                name: '${NODE_IPAM_POOL_NAME}'
            nameservers:
              - '${NAMESERVER}'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_NAME}-worker'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:
      template: |-
        ${VSPHERE_TEMPLATE}
      server: '${VSPHERE_SERVER}'
      datacenter: |-
        ${VSPHERE_DATACENTER}
      # These may be empty: ${VSPHERE_FOLDER} ${VSPHERE_RESOURCE_POOL} ${VSPHERE_DATASTORE} ${VSPHERE_STORAGE_POLICY}
      # What follows each key starts a block only if there is a value. The field is otherwise null, which
      # kubectl and Argo CD take for absent, as they would not an empty string.
      folder: ${VSPHERE_FOLDER/${VSPHERE_FOLDER:=.}/|-}
        ${VSPHERE_FOLDER}
      resourcePool: ${VSPHERE_RESOURCE_POOL/${VSPHERE_RESOURCE_POOL:=.}/|-}
        ${VSPHERE_RESOURCE_POOL}
      datastore: ${VSPHERE_DATASTORE/${VSPHERE_DATASTORE:=.}/|-}
        ${VSPHERE_DATASTORE}
      storagePolicyName: ${VSPHERE_STORAGE_POLICY/${VSPHERE_STORAGE_POLICY:=.}/|-}
        ${VSPHERE_STORAGE_POLICY}
      # A linked clone cannot grow its disk.
      cloneMode: fullClone
      numCPUs: ${VSPHERE_NUM_CPUS:=2}
      memoryMiB: ${VSPHERE_MEMORY_MIB:=8192}
      diskGiB: ${VSPHERE_DISK_GIB:=25}
      os: Linux
      powerOffMode: trySoft
      network:
        devices:
          - networkName: |-
              ${VSPHERE_NETWORK}
            addressesFromPools:
              - apiGroup: '${NODE_IPAM_POOL_API_GROUP}'
                kind: '${NODE_IPAM_POOL_KIND}'
                name: '${NODE_IPAM_POOL_NAME}'
            nameservers:
              - '${NAMESERVER}'
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: '${CLUSTER_NAME}'
  namespace: '${NAMESPACE}'
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: '${KUBERNETES_VERSION}'
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: VSphereMachineTemplate
        name: '${CLUSTER_NAME}'
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager:
        extraArgs:
          - name: cloud-provider
            value: external
    initConfiguration:
      nodeRegistration:
        criSocket: unix:///var/run/containerd/containerd.sock
        kubeletExtraArgs:
          - name: cloud-provider
            value: external

      localAPIEndpoint:
        bindPort: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}
    joinConfiguration:
      nodeRegistration:
        criSocket: unix:///var/run/containerd/containerd.sock
        kubeletExtraArgs:
          - name: cloud-provider
            value: external
      controlPlane:
        localAPIEndpoint:
          bindPort: ${CONTROL_PLANE_ENDPOINT_PORT:=6443}

    users:
      - name: capv
        sudo: ALL=(ALL) NOPASSWD:ALL
        # The list has an item only if there is a key: ${VSPHERE_SSH_AUTHORIZED_KEY:=""}
        sshAuthorizedKeys:
          ${VSPHERE_SSH_AUTHORIZED_KEY/${VSPHERE_SSH_AUTHORIZED_KEY:=.}/- |-}
            ${VSPHERE_SSH_AUTHORIZED_KEY}
    preKubeadmCommands:
      - hostnamectl set-hostname '{{ local_hostname }}'
      - echo '127.0.0.1 {{ local_hostname }}' >>/etc/hosts
      # During kubeadm init, admin.conf has no rights until the API answers on kube-vip's address.
      - >-
        if grep -qs InitConfiguration /run/kubeadm/kubeadm.yaml /etc/kubeadm.yml; then
        sed -i '/[ {]path:/s,/admin.conf,/super-admin.conf,'
        /etc/kubernetes/manifests/kube-vip.yaml; fi
    postKubeadmCommands:
      - sed -i 's,/super-admin.conf,/admin.conf,' /etc/kubernetes/manifests/kube-vip.yaml
    files:
      # kube-vip reaches its own node's API server by this name.
      - path: /etc/kube-vip.hosts
        permissions: '0644'
        content: |
          127.0.0.1 localhost kubernetes
      - path: /etc/kubernetes/manifests/kube-vip.yaml
        permissions: '0644'
        content: |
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
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: '${CLUSTER_NAME}-md-0'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:

      joinConfiguration:
        nodeRegistration:
          criSocket: unix:///var/run/containerd/containerd.sock
          kubeletExtraArgs:
            - name: cloud-provider
              value: external

      users:
        - name: capv
          sudo: ALL=(ALL) NOPASSWD:ALL
          # The list has an item only if there is a key: ${VSPHERE_SSH_AUTHORIZED_KEY:=""}
          sshAuthorizedKeys:
            ${VSPHERE_SSH_AUTHORIZED_KEY/${VSPHERE_SSH_AUTHORIZED_KEY:=.}/- |-}
              ${VSPHERE_SSH_AUTHORIZED_KEY}
      preKubeadmCommands:
        - hostnamectl set-hostname '{{ local_hostname }}'
        - echo '127.0.0.1 {{ local_hostname }}' >>/etc/hosts
