# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: vspheredeploymentzones.infrastructure.cluster.x-k8s.io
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
    kind: VSphereDeploymentZone
    plural: vspheredeploymentzones
    singular: vspheredeploymentzone
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: >-
      infrastructure.cluster.x-k8s.io/v1beta1 VSphereDeploymentZone is deprecated;
      use v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A place that clusters may spread their machines over.
        properties:
          spec:
            description: A failure domain, and where in it VMs go.
            properties:
              controlPlane:
                description: Whether control plane machines may go here. Defaults to true.
                type: boolean
              failureDomain:
                description: The name of a VSphereFailureDomain.
                type: string
              placementConstraint:
                description: Replaces the placement that a machine asks for.
                properties:
                  folder:
                    description: A locator of the folder.
                    type: string
                  resourcePool:
                    description: A locator of the resource pool.
                    type: string
                type: object
              server:
                description: >-
                  The vCenter's address. The zone is offered to the clusters with this server
                  and, if it names an identity, to others.
                type: string
            required:
            - placementConstraint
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
              ready:
                description: >-
                  Whether everything that the zone names was found. Absent until it has been
                  checked.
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
            type: object
        title: VSphereDeploymentZone
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.server
      name: Server
      type: string
    - jsonPath: .spec.failureDomain
      name: Failure Domain
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A place that clusters may spread their machines over.
        properties:
          spec:
            description: A failure domain, and where in it VMs go.
            properties:
              controlPlane:
                description: Whether control plane machines may go here. Defaults to true.
                type: boolean
              failureDomain:
                description: The name of a VSphereFailureDomain.
                maxLength: 253
                minLength: 1
                type: string
              placementConstraint:
                description: Replaces the placement that a machine asks for.
                minProperties: 1
                properties:
                  folder:
                    description: A locator of the folder.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  resourcePool:
                    description: A locator of the resource pool.
                    maxLength: 2048
                    minLength: 1
                    type: string
                type: object
              server:
                description: >-
                  The vCenter's address. The zone is offered to the clusters with this server
                  and, if it names an identity, to others.
                maxLength: 1024
                minLength: 1
                type: string
            required:
            - failureDomain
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
              ready:
                description: >-
                  Whether everything that the zone names was found. Absent until it has been
                  checked.
                type: boolean
            type: object
        required:
        - spec
        title: VSphereDeploymentZone
        type: object
    served: true
    storage: true
    subresources:
      status: {}
