# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: vspherefailuredomains.infrastructure.cluster.x-k8s.io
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
    kind: VSphereFailureDomain
    plural: vspherefailuredomains
    singular: vspherefailuredomain
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: >-
      infrastructure.cluster.x-k8s.io/v1beta1 VSphereFailureDomain is deprecated; use
      v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Hosts, storage and networks that may fail together.
        properties:
          spec:
            description: A part of a vCenter's inventory, and the tags that mark it.
            properties:
              region:
                description: The tag of the region.
                properties:
                  autoConfigure:
                    description: No longer supported.
                    type: boolean
                    x-kubernetes-validations:
                    - message: is no longer supported; make and attach the tags in vCenter
                      rule: "!self"
                  name:
                    description: The tag's name.
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    type: string
                  type:
                    description: "What bears it: the datacenter, the compute cluster or each host of the host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
              topology:
                description: What the domain is made of.
                properties:
                  computeCluster:
                    description: A locator of the compute cluster.
                    type: string
                  datacenter:
                    description: A locator of the datacenter.
                    type: string
                  datastore:
                    description: A locator of the datastore. It replaces the machine's.
                    type: string
                  hosts:
                    description: DRS groups of the compute cluster, tied by a VM-host rule.
                    properties:
                      hostGroupName:
                        description: The group of hosts that they run on.
                        type: string
                      vmGroupName:
                        description: The group that the VMs join.
                        type: string
                    required:
                    - hostGroupName
                    - vmGroupName
                    type: object
                  networkConfigurations:
                    description: >-
                      Replaces settings of each of a machine's adapters, by position. Excludes
                      `networks`.
                    items:
                      description: A failure domain's settings for one adapter.
                      properties:
                        addressesFromPools:
                          description: IPAM pools, each of which gives one address.
                          items:
                            description: An IPAM pool.
                            properties:
                              apiGroup:
                                description: The pool's API group.
                                type: string
                              kind:
                                description: The pool's kind.
                                type: string
                              name:
                                description: The pool's name.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                            x-kubernetes-map-type: atomic
                          type: array
                        dhcp4:
                          description: Whether to get an IPv4 address by DHCP.
                          type: boolean
                        dhcp4Overrides:
                          description: Settings of the DHCPv4 client.
                          properties:
                            hostname:
                              description: The host name to send to the server.
                              type: string
                            routeMetric:
                              description: The metric of routes from the server.
                              type: integer
                            sendHostname:
                              description: Whether to send a host name.
                              type: boolean
                            useDNS:
                              description: Whether to use the server's DNS servers.
                              type: boolean
                            useDomains:
                              description: "Whether to use the server's domain: `true`, `false` or `route`."
                              type: string
                            useHostname:
                              description: Whether to take the host name from the server.
                              type: boolean
                            useMTU:
                              description: Whether to use the server's MTU.
                              type: boolean
                            useNTP:
                              description: Whether to use the server's time servers.
                              type: boolean
                            useRoutes:
                              description: "Whether to use the server's routes: `true` or `false`."
                              type: string
                          type: object
                        dhcp6:
                          description: Whether to get an IPv6 address by DHCP.
                          type: boolean
                        dhcp6Overrides:
                          description: Settings of the DHCPv6 client.
                          properties:
                            hostname:
                              description: The host name to send to the server.
                              type: string
                            routeMetric:
                              description: The metric of routes from the server.
                              type: integer
                            sendHostname:
                              description: Whether to send a host name.
                              type: boolean
                            useDNS:
                              description: Whether to use the server's DNS servers.
                              type: boolean
                            useDomains:
                              description: "Whether to use the server's domain: `true`, `false` or `route`."
                              type: string
                            useHostname:
                              description: Whether to take the host name from the server.
                              type: boolean
                            useMTU:
                              description: Whether to use the server's MTU.
                              type: boolean
                            useNTP:
                              description: Whether to use the server's time servers.
                              type: boolean
                            useRoutes:
                              description: "Whether to use the server's routes: `true` or `false`."
                              type: string
                          type: object
                        nameservers:
                          description: DNS servers.
                          items:
                            type: string
                          type: array
                        networkName:
                          description: A locator of the network or port group.
                          type: string
                        searchDomains:
                          description: The DNS search list.
                          items:
                            type: string
                          type: array
                      required:
                      - networkName
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - networkName
                    x-kubernetes-list-type: map
                  networks:
                    description: Replaces the network of each of a machine's adapters, by position.
                    items:
                      type: string
                    type: array
                required:
                - datacenter
                type: object
              zone:
                description: The tag of the zone.
                properties:
                  autoConfigure:
                    description: No longer supported.
                    type: boolean
                    x-kubernetes-validations:
                    - message: is no longer supported; make and attach the tags in vCenter
                      rule: "!self"
                  name:
                    description: The tag's name.
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    type: string
                  type:
                    description: "What bears it: the datacenter, the compute cluster or each host of the host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
            required:
            - region
            - topology
            - zone
            type: object
        title: VSphereFailureDomain
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .spec.region.name
      name: Region
      type: string
    - jsonPath: .spec.zone.name
      name: Zone
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: Hosts, storage and networks that may fail together.
        properties:
          spec:
            description: A part of a vCenter's inventory, and the tags that mark it.
            properties:
              region:
                description: The tag of the region.
                properties:
                  name:
                    description: The tag's name.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  type:
                    description: "What bears it: the datacenter, the compute cluster or each host of the host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
              topology:
                description: What the domain is made of.
                properties:
                  computeCluster:
                    description: A locator of the compute cluster.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  datacenter:
                    description: A locator of the datacenter.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  datastore:
                    description: A locator of the datastore. It replaces the machine's.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  hosts:
                    description: DRS groups of the compute cluster, tied by a VM-host rule.
                    properties:
                      hostGroupName:
                        description: The group of hosts that they run on.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      vmGroupName:
                        description: The group that the VMs join.
                        maxLength: 2048
                        minLength: 1
                        type: string
                    required:
                    - hostGroupName
                    - vmGroupName
                    type: object
                  networkConfigurations:
                    description: >-
                      Replaces settings of each of a machine's adapters, by position. Excludes
                      `networks`.
                    items:
                      description: A failure domain's settings for one adapter.
                      properties:
                        addressesFromPools:
                          description: IPAM pools, each of which gives one address.
                          items:
                            description: An IPAM pool.
                            properties:
                              apiGroup:
                                description: The pool's API group.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              kind:
                                description: The pool's kind.
                                maxLength: 63
                                minLength: 1
                                pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                                type: string
                              name:
                                description: The pool's name.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - apiGroup
                            - kind
                            - name
                            type: object
                          maxItems: 128
                          type: array
                        dhcp4:
                          description: Whether to get an IPv4 address by DHCP.
                          type: boolean
                        dhcp4Overrides:
                          description: Settings of the DHCPv4 client.
                          properties:
                            hostname:
                              description: The host name to send to the server.
                              maxLength: 1024
                              type: string
                            routeMetric:
                              description: The metric of routes from the server.
                              format: int32
                              minimum: 0.0
                              type: integer
                            sendHostname:
                              description: Whether to send a host name.
                              type: boolean
                            useDNS:
                              description: Whether to use the server's DNS servers.
                              type: boolean
                            useDomains:
                              description: "Whether to use the server's domain: `true`, `false` or `route`."
                              maxLength: 128
                              type: string
                            useHostname:
                              description: Whether to take the host name from the server.
                              type: boolean
                            useMTU:
                              description: Whether to use the server's MTU.
                              type: boolean
                            useNTP:
                              description: Whether to use the server's time servers.
                              type: boolean
                            useRoutes:
                              description: "Whether to use the server's routes: `true` or `false`."
                              maxLength: 128
                              type: string
                          type: object
                        dhcp6:
                          description: Whether to get an IPv6 address by DHCP.
                          type: boolean
                        dhcp6Overrides:
                          description: Settings of the DHCPv6 client.
                          properties:
                            hostname:
                              description: The host name to send to the server.
                              maxLength: 1024
                              type: string
                            routeMetric:
                              description: The metric of routes from the server.
                              format: int32
                              minimum: 0.0
                              type: integer
                            sendHostname:
                              description: Whether to send a host name.
                              type: boolean
                            useDNS:
                              description: Whether to use the server's DNS servers.
                              type: boolean
                            useDomains:
                              description: "Whether to use the server's domain: `true`, `false` or `route`."
                              maxLength: 128
                              type: string
                            useHostname:
                              description: Whether to take the host name from the server.
                              type: boolean
                            useMTU:
                              description: Whether to use the server's MTU.
                              type: boolean
                            useNTP:
                              description: Whether to use the server's time servers.
                              type: boolean
                            useRoutes:
                              description: "Whether to use the server's routes: `true` or `false`."
                              maxLength: 128
                              type: string
                          type: object
                        nameservers:
                          description: DNS servers.
                          items:
                            maxLength: 64
                            minLength: 1
                            type: string
                          maxItems: 128
                          type: array
                        networkName:
                          description: A locator of the network or port group.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        searchDomains:
                          description: The DNS search list.
                          items:
                            maxLength: 1024
                            minLength: 1
                            type: string
                          maxItems: 128
                          type: array
                      required:
                      - networkName
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - networkName
                    x-kubernetes-list-type: map
                  networks:
                    description: Replaces the network of each of a machine's adapters, by position.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                required:
                - datacenter
                type: object
              zone:
                description: The tag of the zone.
                properties:
                  name:
                    description: The tag's name.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  tagCategory:
                    description: The name of the tag's category.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  type:
                    description: "What bears it: the datacenter, the compute cluster or each host of the host group."
                    enum:
                    - Datacenter
                    - ComputeCluster
                    - HostGroup
                    type: string
                required:
                - name
                - tagCategory
                - type
                type: object
            required:
            - region
            - topology
            - zone
            type: object
        required:
        - spec
        title: VSphereFailureDomain
        type: object
    served: true
    storage: true
