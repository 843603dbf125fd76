# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: vsphereclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: mooring-reconciler
          namespace: mooring-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: VSphereClusterTemplate
    plural: vsphereclustertemplates
    singular: vsphereclustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: >-
      infrastructure.cluster.x-k8s.io/v1beta1 VSphereClusterTemplate is deprecated;
      use v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A pattern for VSphereClusters.
        properties:
          spec:
            description: What a ClusterClass makes VSphereClusters from.
            properties:
              template:
                description: The VSphereCluster to make.
                properties:
                  spec:
                    description: The spec of each cluster.
                    properties:
                      clusterModules:
                        description: The cluster's anti-affinity modules, recorded by the controller.
                        items:
                          description: A module that keeps a group of VMs on different hosts.
                          properties:
                            controlPlane:
                              description: Whether the group is the control plane.
                              type: boolean
                            moduleUUID:
                              description: The module's id in vCenter.
                              type: string
                            targetObjectName:
                              description: The KubeadmControlPlane or MachineDeployment.
                              type: string
                          required:
                          - controlPlane
                          - moduleUUID
                          - targetObjectName
                          type: object
                        type: array
                      controlPlaneEndpoint:
                        description: The address of the workload cluster's API.
                        properties:
                          host:
                            description: A name or an IP address.
                            type: string
                          port:
                            description: A TCP port.
                            format: int32
                            type: integer
                        type: object
                      disableClusterModule:
                        description: Turns anti-affinity modules off for this cluster.
                        type: boolean
                      failureDomainSelector:
                        description: Selects the VSphereDeploymentZones that machines may use.
                        properties:
                          matchExpressions:
                            description: >-
                              matchExpressions is a list of label selector requirements. The requirements are
                              ANDed.
                            items:
                              description: >-
                                A label selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    operator represents a key's relationship to a set of values. Valid operators
                                    are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: >-
                                    values is an array of string values. If the operator is In or NotIn, the values
                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                    array must be empty. This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: >-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains only "value". The
                              requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      identityRef:
                        description: Where the vCenter credentials are.
                        properties:
                          kind:
                            description: A Secret with `username` and `password` in the same namespace, or an identity.
                            enum:
                            - VSphereClusterIdentity
                            - Secret
                            type: string
                          name:
                            description: Its name.
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      server:
                        description: "The vCenter's address: a host, `host:port` or a URL."
                        type: string
                      thumbprint:
                        description: |-
                          The SHA-1 or SHA-256 fingerprint of vCenter's certificate. Without one, the system's roots
                          or the cluster's CA bundle must vouch for it.
                        type: string
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        title: VSphereClusterTemplate
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A pattern for VSphereClusters.
        properties:
          spec:
            description: What a ClusterClass makes VSphereClusters from.
            properties:
              template:
                description: The VSphereCluster to make.
                minProperties: 1
                properties:
                  metadata:
                    description: Labels and annotations for each cluster.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The spec of each cluster.
                    properties:
                      clusterModules:
                        description: The cluster's anti-affinity modules, recorded by the controller.
                        items:
                          description: A module that keeps a group of VMs on different hosts.
                          properties:
                            controlPlane:
                              description: Whether the group is the control plane.
                              type: boolean
                            moduleUUID:
                              description: The module's id in vCenter.
                              maxLength: 2048
                              minLength: 1
                              type: string
                            targetObjectName:
                              description: The KubeadmControlPlane or MachineDeployment.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - controlPlane
                          - moduleUUID
                          - targetObjectName
                          type: object
                        maxItems: 512
                        type: array
                      controlPlaneEndpoint:
                        description: The address of the workload cluster's API.
                        minProperties: 1
                        properties:
                          host:
                            description: A name or an IP address.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: A TCP port.
                            format: int32
                            maximum: 65535.0
                            minimum: 1.0
                            type: integer
                        type: object
                      disableClusterModule:
                        description: Turns anti-affinity modules off for this cluster.
                        type: boolean
                      failureDomainSelector:
                        description: Selects the VSphereDeploymentZones that machines may use.
                        properties:
                          matchExpressions:
                            description: >-
                              matchExpressions is a list of label selector requirements. The requirements are
                              ANDed.
                            items:
                              description: >-
                                A label selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    operator represents a key's relationship to a set of values. Valid operators
                                    are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: >-
                                    values is an array of string values. If the operator is In or NotIn, the values
                                    array must be non-empty. If the operator is Exists or DoesNotExist, the values
                                    array must be empty. This array is replaced during a strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: >-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the
                              matchLabels map is equivalent to an element of matchExpressions, whose key field is
                              "key", the operator is "In", and the values array contains only "value". The
                              requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      identityRef:
                        description: Where the vCenter credentials are.
                        properties:
                          kind:
                            description: A Secret with `username` and `password` in the same namespace, or an identity.
                            enum:
                            - VSphereClusterIdentity
                            - Secret
                            type: string
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      server:
                        description: "The vCenter's address: a host, `host:port` or a URL."
                        maxLength: 1024
                        minLength: 1
                        type: string
                      thumbprint:
                        description: |-
                          The SHA-1 or SHA-256 fingerprint of vCenter's certificate. Without one, the system's roots
                          or the cluster's CA bundle must vouch for it.
                        maxLength: 1024
                        minLength: 1
                        type: string
                    required:
                    - server
                    type: object
                type: object
            required:
            - template
            type: object
        title: VSphereClusterTemplate
        type: object
    served: true
    storage: true
