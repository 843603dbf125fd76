# Generated from services/api by `cargo run --bin generate-crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    cluster.x-k8s.io/provider: infrastructure-vsphere
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
    clusterctl.cluster.x-k8s.io: ""
  name: vspheremachinetemplates.infrastructure.cluster.x-k8s.io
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
    kind: VSphereMachineTemplate
    plural: vspheremachinetemplates
    singular: vspheremachinetemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: >-
      infrastructure.cluster.x-k8s.io/v1beta1 VSphereMachineTemplate is deprecated;
      use v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A pattern for VSphereMachines.
        properties:
          spec:
            description: What machines are made from.
            properties:
              template:
                description: The VSphereMachine to make.
                properties:
                  metadata:
                    description: Labels and annotations for each machine.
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
                    description: The spec of each machine.
                    properties:
                      additionalDisksGiB:
                        description: Sizes for the template's second and later disks in a full clone.
                        items:
                          format: int32
                          type: integer
                        type: array
                      cloneMode:
                        description: Whether to copy the disks or link to a snapshot. Linked if there is a snapshot.
                        type: string
                      cryptoKeyID:
                        description: The key provider that makes the VM's encryption key.
                        maxLength: 128
                        type: string
                      cryptoProfile:
                        description: The name of an encryption storage policy.
                        maxLength: 128
                        type: string
                      customVMXKeys:
                        additionalProperties:
                          type: string
                        description: Entries for the VM's extraConfig.
                        type: object
                      dataDisks:
                        description: New, empty disks.
                        items:
                          description: A disk to add.
                          properties:
                            name:
                              description: Tells the entries apart. It is not sent to vCenter.
                              type: string
                            provisioningMode:
                              description: How its space is allocated. vCenter chooses by default.
                              enum:
                              - Thin
                              - Thick
                              - EagerlyZeroed
                              type: string
                            sizeGiB:
                              description: Its size.
                              format: int32
                              type: integer
                          required:
                          - name
                          - sizeGiB
                          type: object
                        maxItems: 29
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      datacenter:
                        description: A locator of the datacenter. Defaults to the only one.
                        type: string
                      datastore:
                        description: A locator of the datastore or datastore cluster. Defaults to the only one.
                        type: string
                      diskGiB:
                        description: The size of the first disk in a full clone. It cannot be below the template's.
                        format: int32
                        type: integer
                      failureDomain:
                        description: The zone whose VM group the VM joins, if its Machine names none.
                        type: string
                      folder:
                        description: A locator of the VM's folder. Defaults to the datacenter's VM folder.
                        type: string
                      ftEncryptionMode:
                        description: Encryption of Fault Tolerance traffic.
                        enum:
                        - ftEncryptionDisabled
                        - ftEncryptionOpportunistic
                        - ftEncryptionRequired
                        type: string
                      guestSoftPowerOffTimeout:
                        description: How long `trySoft` waits for the guest, such as `90s`. Defaults to `5m`.
                        type: string
                      hardwareVersion:
                        description: The virtual hardware version to upgrade to, such as `vmx-21`.
                        type: string
                      memoryMiB:
                        description: Memory. Defaults to 2048.
                        format: int64
                        type: integer
                      migrateEncryption:
                        description: Encryption of vMotion traffic.
                        enum:
                        - disabled
                        - opportunistic
                        - required
                        type: string
                      namingStrategy:
                        description: How the VM is named. It takes the name of the Machine by default.
                        properties:
                          template:
                            description: A Go template over `.machine.name`.
                            type: string
                        type: object
                      nestedHV:
                        description: Whether the guest may run a hypervisor.
                        type: boolean
                      network:
                        description: The network adapters, and how the guest configures them.
                        properties:
                          devices:
                            description: One adapter each, in order.
                            items:
                              description: One adapter, and its settings in the guest.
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
                                deviceName:
                                  description: The interface's name in the guest. Defaults to `eth` and its position.
                                  type: string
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
                                gateway4:
                                  description: The default IPv4 gateway.
                                  type: string
                                gateway6:
                                  description: The default IPv6 gateway.
                                  type: string
                                ipAddrs:
                                  description: Static addresses with their prefix length, such as `192.0.2.10/24`.
                                  items:
                                    type: string
                                  type: array
                                macAddr:
                                  description: A fixed MAC address. vCenter assigns one by default.
                                  type: string
                                mtu:
                                  description: The interface's MTU.
                                  format: int64
                                  type: integer
                                nameservers:
                                  description: DNS servers.
                                  items:
                                    type: string
                                  type: array
                                networkName:
                                  description: A locator of the network or port group.
                                  type: string
                                routes:
                                  description: Routes of this interface.
                                  items:
                                    description: A static route.
                                    properties:
                                      metric:
                                        description: Lower is preferred.
                                        format: int32
                                        type: integer
                                      to:
                                        description: The destination network.
                                        type: string
                                      via:
                                        description: The next hop.
                                        type: string
                                    required:
                                    - metric
                                    - to
                                    - via
                                    type: object
                                  type: array
                                searchDomains:
                                  description: The DNS search list.
                                  items:
                                    type: string
                                  type: array
                                skipIPAllocation:
                                  description: Lets this adapter have no source of addresses.
                                  type: boolean
                              required:
                              - networkName
                              type: object
                            type: array
                          preferredAPIServerCidr:
                            description: No longer supported.
                            type: string
                            x-kubernetes-validations:
                            - message: is no longer supported; remove it
                              rule: self == ''
                          routes:
                            description: Routes added to every interface.
                            items:
                              description: A static route.
                              properties:
                                metric:
                                  description: Lower is preferred.
                                  format: int32
                                  type: integer
                                to:
                                  description: The destination network.
                                  type: string
                                via:
                                  description: The next hop.
                                  type: string
                              required:
                              - metric
                              - to
                              - via
                              type: object
                            type: array
                        required:
                        - devices
                        type: object
                      numCPUs:
                        description: Virtual CPUs. Defaults to 2.
                        format: int32
                        type: integer
                      numCoresPerSocket:
                        description: Defaults to the template's. Zero lets vSphere 8 choose at power-on.
                        format: int32
                        type: integer
                      os:
                        description: The guest's kind. `Windows` keeps names to 15 characters.
                        type: string
                      pciDevices:
                        description: Passthrough devices and vGPUs.
                        items:
                          description: Either a vGPU profile, or the two ids of a passthrough device.
                          properties:
                            customLabel:
                              description: The hardware label that a passthrough device must have.
                              type: string
                            deviceId:
                              description: The PCI device id.
                              format: int32
                              type: integer
                            vGPUProfile:
                              description: The name of a vGPU profile.
                              type: string
                            vendorId:
                              description: The PCI vendor id.
                              format: int32
                              type: integer
                          type: object
                        type: array
                      powerOffMode:
                        default: hard
                        description: |-
                          How the VM is stopped before it is destroyed: `hard` (the default) cuts the power, `soft`
                          asks the guest and waits, `trySoft` asks and cuts the power if that fails.
                        enum:
                        - hard
                        - soft
                        - trySoft
                        type: string
                      providerID:
                        description: "`vsphere://` and the VM's BIOS UUID, set by the controller before power-on."
                        type: string
                      resourcePool:
                        description: A locator of the resource pool. Defaults to the only root pool.
                        type: string
                      resources:
                        description: Reservations, limits and shares.
                        minProperties: 1
                        properties:
                          limits:
                            description: The most that the VM may use.
                            minProperties: 1
                            properties:
                              cpu:
                                description: "In hertz: `2G` is 2,000 MHz."
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                description: In bytes, such as `4Gi`.
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: What is reserved for the VM.
                            minProperties: 1
                            properties:
                              cpu:
                                description: "In hertz: `2G` is 2,000 MHz."
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                description: In bytes, such as `4Gi`.
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          shares:
                            description: Its weight when the host is short.
                            minProperties: 1
                            properties:
                              cpu:
                                description: CPU shares.
                                format: int32
                                minimum: 1.0
                                type: integer
                              memory:
                                description: Memory shares.
                                format: int32
                                minimum: 1.0
                                type: integer
                            type: object
                        type: object
                      server:
                        description: >-
                          The vCenter's address. It defaults to the VSphereCluster's, and must be that or
                          a zone's.
                        type: string
                      snapshot:
                        description: The snapshot under a linked clone. Defaults to the current one.
                        type: string
                      storagePolicyName:
                        description: The storage policy for the VM and its disks.
                        type: string
                      tagIDs:
                        description: The URNs of tags to attach.
                        items:
                          type: string
                        type: array
                      template:
                        description: |-
                          The instance UUID, or a locator, of the VM or template to clone, or
                          `library://LIBRARY/ITEM`.
                        minLength: 1
                        type: string
                      thumbprint:
                        description: The fingerprint of vCenter's certificate, used if the VSphereCluster has none.
                        type: string
                    required:
                    - network
                    - template
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: >-
              What a Node made from the template will offer. The autoscaler reads it to scale
              from zero.
            properties:
              capacity:
                additionalProperties:
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Amounts by resource name, such as `cpu` and `memory`.
                type: object
              conditions:
                description: What would keep a machine from being made from it.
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
              nodeInfo:
                description: The Node's platform.
                properties:
                  architecture:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - s390x
                    - ppc64le
                    type: string
                  operatingSystem:
                    description: "The operating system, as a Node reports it: `linux` or `windows`."
                    type: string
                type: object
            type: object
        title: VSphereMachineTemplate
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.kind=="Cluster")].name
      name: Cluster
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A pattern for VSphereMachines.
        properties:
          spec:
            description: What machines are made from.
            properties:
              template:
                description: The VSphereMachine to make.
                minProperties: 1
                properties:
                  metadata:
                    description: Labels and annotations for each machine.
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
                    description: The spec of each machine.
                    properties:
                      additionalDisksGiB:
                        description: Sizes for the template's second and later disks in a full clone.
                        items:
                          format: int32
                          type: integer
                        maxItems: 128
                        type: array
                      cloneMode:
                        description: Whether to copy the disks or link to a snapshot. Linked if there is a snapshot.
                        enum:
                        - fullClone
                        - linkedClone
                        type: string
                      cryptoKeyID:
                        description: The key provider that makes the VM's encryption key.
                        maxLength: 128
                        minLength: 1
                        type: string
                      cryptoProfile:
                        description: The name of an encryption storage policy.
                        maxLength: 128
                        minLength: 1
                        type: string
                      customVMXKeys:
                        additionalProperties:
                          type: string
                        description: Entries for the VM's extraConfig.
                        type: object
                      dataDisks:
                        description: New, empty disks.
                        items:
                          description: A disk to add.
                          properties:
                            name:
                              description: Tells the entries apart. It is not sent to vCenter.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            provisioningMode:
                              description: How its space is allocated. vCenter chooses by default.
                              enum:
                              - Thin
                              - Thick
                              - EagerlyZeroed
                              type: string
                            sizeGiB:
                              description: Its size.
                              format: int32
                              minimum: 1.0
                              type: integer
                          required:
                          - name
                          - sizeGiB
                          type: object
                        maxItems: 29
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      datacenter:
                        description: A locator of the datacenter. Defaults to the only one.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      datastore:
                        description: A locator of the datastore or datastore cluster. Defaults to the only one.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      diskGiB:
                        description: The size of the first disk in a full clone. It cannot be below the template's.
                        format: int32
                        minimum: 1.0
                        type: integer
                      folder:
                        description: A locator of the VM's folder. Defaults to the datacenter's VM folder.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      ftEncryptionMode:
                        description: Encryption of Fault Tolerance traffic.
                        enum:
                        - ftEncryptionDisabled
                        - ftEncryptionOpportunistic
                        - ftEncryptionRequired
                        type: string
                      guestSoftPowerOffTimeoutSeconds:
                        description: How long `trySoft` waits for the guest. Defaults to 300.
                        format: int32
                        minimum: 1.0
                        type: integer
                      hardwareVersion:
                        description: The virtual hardware version to upgrade to, such as `vmx-21`.
                        maxLength: 128
                        minLength: 1
                        type: string
                      memoryMiB:
                        description: Memory. Defaults to 2048.
                        format: int64
                        minimum: 1.0
                        type: integer
                      migrateEncryption:
                        description: Encryption of vMotion traffic.
                        enum:
                        - disabled
                        - opportunistic
                        - required
                        type: string
                      naming:
                        description: How the VM is named. It takes the name of the Machine by default.
                        minProperties: 1
                        properties:
                          template:
                            description: A Go template over `.machine.name`.
                            maxLength: 1024
                            minLength: 1
                            type: string
                        type: object
                      nestedHV:
                        description: Whether the guest may run a hypervisor.
                        type: boolean
                      network:
                        description: The network adapters, and how the guest configures them.
                        properties:
                          devices:
                            description: One adapter each, in order.
                            items:
                              description: One adapter, and its settings in the guest.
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
                                deviceName:
                                  description: The interface's name in the guest. Defaults to `eth` and its position.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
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
                                gateway4:
                                  description: The default IPv4 gateway.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                gateway6:
                                  description: The default IPv6 gateway.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                ipAddrs:
                                  description: Static addresses with their prefix length, such as `192.0.2.10/24`.
                                  items:
                                    maxLength: 39
                                    minLength: 1
                                    type: string
                                  maxItems: 128
                                  type: array
                                macAddr:
                                  description: A fixed MAC address. vCenter assigns one by default.
                                  maxLength: 23
                                  minLength: 1
                                  type: string
                                mtu:
                                  description: The interface's MTU.
                                  format: int64
                                  type: integer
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
                                routes:
                                  description: Routes of this interface.
                                  items:
                                    description: A static route.
                                    properties:
                                      metric:
                                        description: Lower is preferred.
                                        format: int32
                                        minimum: 0.0
                                        type: integer
                                      to:
                                        description: The destination network.
                                        maxLength: 39
                                        minLength: 1
                                        type: string
                                      via:
                                        description: The next hop.
                                        maxLength: 39
                                        minLength: 1
                                        type: string
                                    required:
                                    - metric
                                    - to
                                    - via
                                    type: object
                                  maxItems: 512
                                  type: array
                                searchDomains:
                                  description: The DNS search list.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 128
                                  type: array
                                skipIPAllocation:
                                  description: Lets this adapter have no source of addresses.
                                  type: boolean
                              required:
                              - networkName
                              type: object
                            maxItems: 128
                            type: array
                          routes:
                            description: Routes added to every interface.
                            items:
                              description: A static route.
                              properties:
                                metric:
                                  description: Lower is preferred.
                                  format: int32
                                  minimum: 0.0
                                  type: integer
                                to:
                                  description: The destination network.
                                  maxLength: 39
                                  minLength: 1
                                  type: string
                                via:
                                  description: The next hop.
                                  maxLength: 39
                                  minLength: 1
                                  type: string
                              required:
                              - metric
                              - to
                              - via
                              type: object
                            maxItems: 512
                            type: array
                        required:
                        - devices
                        type: object
                      numCPUs:
                        description: Virtual CPUs. Defaults to 2.
                        format: int32
                        minimum: 2.0
                        type: integer
                      numCoresPerSocket:
                        description: Defaults to the template's. Zero lets vSphere 8 choose at power-on.
                        format: int32
                        minimum: 0.0
                        type: integer
                      os:
                        description: The guest's kind. `Windows` keeps names to 15 characters.
                        maxLength: 128
                        minLength: 1
                        type: string
                      pciDevices:
                        description: Passthrough devices and vGPUs.
                        items:
                          description: Either a vGPU profile, or the two ids of a passthrough device.
                          properties:
                            customLabel:
                              description: The hardware label that a passthrough device must have.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            deviceId:
                              description: The PCI device id.
                              format: int32
                              type: integer
                            vGPUProfile:
                              description: The name of a vGPU profile.
                              maxLength: 1024
                              minLength: 1
                              type: string
                            vendorId:
                              description: The PCI vendor id.
                              format: int32
                              type: integer
                          type: object
                        maxItems: 128
                        type: array
                      powerOffMode:
                        description: |-
                          How the VM is stopped before it is destroyed: `hard` (the default) cuts the power, `soft`
                          asks the guest and waits, `trySoft` asks and cuts the power if that fails.
                        enum:
                        - hard
                        - soft
                        - trySoft
                        type: string
                      providerID:
                        description: "`vsphere://` and the VM's BIOS UUID, set by the controller before power-on."
                        maxLength: 512
                        minLength: 1
                        type: string
                      resourcePool:
                        description: A locator of the resource pool. Defaults to the only root pool.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      resources:
                        description: Reservations, limits and shares.
                        minProperties: 1
                        properties:
                          limits:
                            description: The most that the VM may use.
                            minProperties: 1
                            properties:
                              cpu:
                                description: "In hertz: `2G` is 2,000 MHz."
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                description: In bytes, such as `4Gi`.
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: What is reserved for the VM.
                            minProperties: 1
                            properties:
                              cpu:
                                description: "In hertz: `2G` is 2,000 MHz."
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                description: In bytes, such as `4Gi`.
                                pattern: >-
                                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          shares:
                            description: Its weight when the host is short.
                            minProperties: 1
                            properties:
                              cpu:
                                description: CPU shares.
                                format: int32
                                minimum: 1.0
                                type: integer
                              memory:
                                description: Memory shares.
                                format: int32
                                minimum: 1.0
                                type: integer
                            type: object
                        type: object
                      server:
                        description: >-
                          The vCenter's address. It defaults to the VSphereCluster's, and must be that or
                          a zone's.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      snapshot:
                        description: The snapshot under a linked clone. Defaults to the current one.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      storagePolicyName:
                        description: The storage policy for the VM and its disks.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      tagIDs:
                        description: The URNs of tags to attach.
                        items:
                          maxLength: 1024
                          minLength: 1
                          type: string
                        maxItems: 128
                        type: array
                      template:
                        description: |-
                          The instance UUID, or a locator, of the VM or template to clone, or
                          `library://LIBRARY/ITEM`.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      thumbprint:
                        description: The fingerprint of vCenter's certificate, used if the VSphereCluster has none.
                        maxLength: 1024
                        minLength: 1
                        type: string
                    required:
                    - network
                    - template
                    type: object
                type: object
            required:
            - template
            type: object
          status:
            description: >-
              What a Node made from the template will offer. The autoscaler reads it to scale
              from zero.
            minProperties: 1
            properties:
              capacity:
                additionalProperties:
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Amounts by resource name, such as `cpu` and `memory`.
                type: object
              conditions:
                description: What would keep a machine from being made from it.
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
              nodeInfo:
                description: The Node's platform.
                minProperties: 1
                properties:
                  architecture:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - s390x
                    - ppc64le
                    type: string
                  operatingSystem:
                    description: "The operating system, as a Node reports it: `linux` or `windows`."
                    maxLength: 128
                    minLength: 1
                    type: string
                type: object
            type: object
        title: VSphereMachineTemplate
        type: object
    served: true
    storage: true
    subresources:
      status: {}
