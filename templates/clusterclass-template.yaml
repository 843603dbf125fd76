# Generated from templates/source by templates/generate. Do not edit.
# A class of clusters with nodes on DHCP, and kube-vip for the control plane endpoint.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereClusterTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:
      server: '${VSPHERE_SERVER}'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}-control-plane'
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
            dhcp4: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}-worker'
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
            dhcp4: true
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:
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
        joinConfiguration:
          nodeRegistration:
            criSocket: unix:///var/run/containerd/containerd.sock
            kubeletExtraArgs:
              - name: cloud-provider
                value: external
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
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}-worker'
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
      preKubeadmCommands:
        - hostnamectl set-hostname '{{ local_hostname }}'
        - echo '127.0.0.1 {{ local_hostname }}' >>/etc/hosts
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereRemediationTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}'
  namespace: '${NAMESPACE}'
  labels:
    # It has no owner until a cluster uses the class.
    clusterctl.cluster.x-k8s.io/move: ''
spec:
  template:
    spec:
      retryLimit: 1
      timeoutSeconds: 300
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: '${CLUSTER_CLASS_NAME}'
  namespace: '${NAMESPACE}'
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: VSphereClusterTemplate
      name: '${CLUSTER_CLASS_NAME}'
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: '${CLUSTER_CLASS_NAME}'
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: VSphereMachineTemplate
        name: '${CLUSTER_CLASS_NAME}-control-plane'
    healthCheck:
      checks:
        nodeStartupTimeoutSeconds: 900
        # Not Ready=False, which a Node also is while it only lacks a CNI.
        unhealthyNodeConditions:
          - {type: Ready, status: Unknown, timeoutSeconds: 300}
      remediation:
        templateRef:
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
          kind: VSphereRemediationTemplate
          name: '${CLUSTER_CLASS_NAME}'
  workers:
    machineDeployments:
      - class: '${CLUSTER_CLASS_NAME}-worker'
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: '${CLUSTER_CLASS_NAME}-worker'
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            name: '${CLUSTER_CLASS_NAME}-worker'
        healthCheck:
          checks:
            nodeStartupTimeoutSeconds: 900
            # Not Ready=False, which a Node also is while it only lacks a CNI.
            unhealthyNodeConditions:
              - {type: Ready, status: Unknown, timeoutSeconds: 300}
          remediation:
            templateRef:
              apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
              kind: VSphereRemediationTemplate
              name: '${CLUSTER_CLASS_NAME}'
  variables:
    - name: infraServer
      required: true
      schema:
        openAPIV3Schema:
          description: The vCenter, which must be that of the class, and its certificate's fingerprint.
          type: object
          required: [url]
          properties:
            url: {type: string}
            thumbprint: {type: string}
    - name: credsSecretName
      required: true
      schema:
        openAPIV3Schema:
          description: The Secret with vCenter's username and password.
          type: string
    - name: controlPlaneIpAddr
      required: true
      schema:
        openAPIV3Schema:
          description: A free address for the API.
          type: string
    - name: controlPlanePort
      required: true
      schema:
        openAPIV3Schema:
          description: The port of the API.
          type: integer
    - name: sshKey
      required: false
      schema:
        openAPIV3Schema:
          description: A public key for the user capv.
          type: string
    - name: kubeVipPodManifest
      required: true
      schema:
        openAPIV3Schema:
          description: The static pod that holds the address of the API.
          type: string
    - name: image
      required: true
      schema:
        openAPIV3Schema:
          description: The VM template. In its name, {version} stands for the pool's Kubernetes version.
          type: string
          default: |-
            ${VSPHERE_TEMPLATE}
    - name: numCPUs
      required: false
      schema:
        openAPIV3Schema:
          description: The number of CPUs.
          type: integer
    - name: memoryMiB
      required: false
      schema:
        openAPIV3Schema:
          description: The memory, in MiB.
          type: integer
    - name: diskGiB
      required: false
      schema:
        openAPIV3Schema:
          description: The size of the first disk, in GiB.
          type: integer
    - name: datacenter
      required: false
      schema:
        openAPIV3Schema:
          description: The datacenter.
          type: string
    - name: folder
      required: false
      schema:
        openAPIV3Schema:
          description: The VM folder.
          type: string
    - name: resourcePool
      required: false
      schema:
        openAPIV3Schema:
          description: The resource pool.
          type: string
    - name: datastore
      required: false
      schema:
        openAPIV3Schema:
          description: The datastore, or datastore cluster.
          type: string
    - name: storagePolicy
      required: false
      schema:
        openAPIV3Schema:
          description: The storage policy.
          type: string
    - name: network
      required: false
      schema:
        openAPIV3Schema:
          description: The network of the first adapter.
          type: string
  patches:
    - name: image
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - op: add
              path: /spec/template/spec/template
              valueFrom:
                template: |
                  {{ .image | replace "{version}" (or .builtin.machineDeployment .builtin.controlPlane).version | toJson }}
    - name: numCPUs
      enabledIf: '{{ if .numCPUs }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/numCPUs, valueFrom: {variable: numCPUs}}
    - name: memoryMiB
      enabledIf: '{{ if .memoryMiB }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/memoryMiB, valueFrom: {variable: memoryMiB}}
    - name: diskGiB
      enabledIf: '{{ if .diskGiB }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/diskGiB, valueFrom: {variable: diskGiB}}
    - name: datacenter
      enabledIf: '{{ if .datacenter }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/datacenter, valueFrom: {variable: datacenter}}
    - name: folder
      enabledIf: '{{ if .folder }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/folder, valueFrom: {variable: folder}}
    - name: resourcePool
      enabledIf: '{{ if .resourcePool }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/resourcePool, valueFrom: {variable: resourcePool}}
    - name: datastore
      enabledIf: '{{ if .datastore }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/datastore, valueFrom: {variable: datastore}}
    - name: storagePolicy
      enabledIf: '{{ if .storagePolicy }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/storagePolicyName, valueFrom: {variable: storagePolicy}}
    - name: network
      enabledIf: '{{ if .network }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - {op: add, path: /spec/template/spec/network/devices/0/networkName, valueFrom: {variable: network}}
    - name: vCenter
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: VSphereClusterTemplate
            matchResources:
              infrastructureCluster: true
          jsonPatches:
            - op: add
              path: /spec/template/spec
              valueFrom:
                template: |
                  server: {{ toJson .infraServer.url }}
                  {{- with .infraServer.thumbprint }}
                  thumbprint: {{ toJson . }}
                  {{- end }}
                  identityRef:
                    kind: Secret
                    name: {{ toJson .credsSecretName }}
                  controlPlaneEndpoint:
                    host: {{ toJson .controlPlaneIpAddr }}
                    port: {{ .controlPlanePort }}
    - name: endpoint
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: KubeadmControlPlaneTemplate
            matchResources:
              controlPlane: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/initConfiguration/localAPIEndpoint
              valueFrom:
                template: 'bindPort: {{ .controlPlanePort }}'
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/joinConfiguration/controlPlane
              valueFrom:
                template: 'localAPIEndpoint: {bindPort: {{ .controlPlanePort }}}'
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/files/-
              valueFrom:
                template: |
                  path: /etc/kubernetes/manifests/kube-vip.yaml
                  permissions: '0644'
                  content: {{ toJson .kubeVipPodManifest }}
    - name: sshKey
      enabledIf: '{{ if .sshKey }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: KubeadmControlPlaneTemplate
            matchResources:
              controlPlane: true
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/users
              valueFrom:
                template: |
                  - name: capv
                    sudo: ALL=(ALL) NOPASSWD:ALL
                    sshAuthorizedKeys: [{{ toJson .sshKey }}]
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources:
              machineDeploymentClass:
                names: ['${CLUSTER_CLASS_NAME}-worker']
          jsonPatches:
            - op: add
              path: /spec/template/spec/users
              valueFrom:
                template: |
                  - name: capv
                    sudo: ALL=(ALL) NOPASSWD:ALL
                    sshAuthorizedKeys: [{{ toJson .sshKey }}]
