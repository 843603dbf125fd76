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
