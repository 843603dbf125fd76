# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: vsphereclusters.infrastructure.cluster.x-k8s.io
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
    kind: VSphereCluster
    plural: vsphereclusters
    singular: vspherecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: ControlPlaneEndpoint
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: >-
      infrastructure.cluster.x-k8s.io/v1beta1 VSphereCluster is deprecated; use
      v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The vCenter behind a Cluster API Cluster.
        properties:
          spec:
            description: Where a cluster's VMs live, and how to log in there.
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
          status:
            description: What was found.
            properties:
              conditions:
                description: The conditions, in the older form.
                items:
                  description: A condition in the form of Cluster API's v1beta1 contract.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: Why, for programs.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "`Error`, `Warning` or `Info`, when it is false."
                      maxLength: 32
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: What it is about.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              failureDomains:
                additionalProperties:
                  description: A zone, as Cluster API sees it.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: Free-form facts about it.
                      type: object
                    controlPlane:
                      description: Whether control plane machines may go there.
                      type: boolean
                  type: object
                description: The zones that machines may use, by name.
                type: object
              ready:
                description: Whether the infrastructure has been ready. It never goes back to false.
                type: boolean
              v1beta2:
                description: The conditions in the form of v1beta2.
                properties:
                  conditions:
                    description: What is known of the object, and what it waits for.
                    items:
                      description: A standard Kubernetes condition.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: Why, for people.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the object that it was set for.
                          format: int64
                          minimum: 0.0
                          type: integer
                        reason:
                          description: Why, for programs.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: Whether it holds.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: What it is about.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
              vCenterVersion:
                description: vCenter's version.
                type: string
            type: object
        title: VSphereCluster
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: ControlPlane Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .status.initialization.provisioned
      name: Provisioned
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The vCenter behind a Cluster API Cluster.
        properties:
          spec:
            description: Where a cluster's VMs live, and how to log in there.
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
          status:
            description: What was found.
            minProperties: 1
            properties:
              conditions:
                description: What is known of the object, and what it waits for.
                items:
                  description: A standard Kubernetes condition.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that it was set for.
                      format: int64
                      minimum: 0.0
                      type: integer
                    reason:
                      description: Why, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What it is about.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deprecated:
                description: Status for clients of older API versions.
                properties:
                  v1beta1:
                    description: What v1beta1 shows as its status.
                    properties:
                      conditions:
                        description: The conditions, in the older form.
                        items:
                          description: A condition in the form of Cluster API's v1beta1 contract.
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: Why, for people.
                              maxLength: 10240
                              minLength: 1
                              type: string
                            reason:
                              description: Why, for programs.
                              maxLength: 256
                              minLength: 1
                              type: string
                            severity:
                              description: "`Error`, `Warning` or `Info`, when it is false."
                              maxLength: 32
                              type: string
                            status:
                              description: "`True`, `False` or `Unknown`."
                              type: string
                            type:
                              description: What it is about.
                              maxLength: 256
                              minLength: 1
                              type: string
                          required:
                          - lastTransitionTime
                          - status
                          - type
                          type: object
                        type: array
                    type: object
                type: object
              failureDomains:
                description: The zones that machines may use.
                items:
                  description: A zone, as Cluster API sees it.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: Free-form facts about it.
                      type: object
                    controlPlane:
                      description: Whether control plane machines may go there.
                      type: boolean
                    name:
                      description: The VSphereDeploymentZone's name.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: What Cluster API waits for.
                minProperties: 1
                properties:
                  provisioned:
                    description: Whether the infrastructure has been ready. It never goes back to false.
                    type: boolean
                type: object
              vCenterVersion:
                description: vCenter's version.
                maxLength: 256
                minLength: 1
                type: string
            type: object
        required:
        - spec
        title: VSphereCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
