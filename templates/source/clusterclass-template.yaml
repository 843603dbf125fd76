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
      #include vm-dhcp
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}-worker'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:
      #include vm-dhcp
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
        #include init
        #include join
        #include cloud-init-node
        #include kube-vip-setup
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}-worker'
  namespace: '${NAMESPACE}'
spec:
  template:
    spec:
      #include join
      #include cloud-init-node
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereRemediationTemplate
metadata:
  name: '${CLUSTER_CLASS_NAME}'
  namespace: '${NAMESPACE}'
  labels:
    # It has no owner until a cluster uses the class.
    clusterctl.cluster.x-k8s.io/move: ''
#include restart-first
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
      #include checks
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
          #include checks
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
    #include vm-variables
  patches:
    #include vm-patches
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
