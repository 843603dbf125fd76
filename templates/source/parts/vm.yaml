template: |-
  ${VSPHERE_TEMPLATE}
server: '${VSPHERE_SERVER}'
datacenter: |-
  ${VSPHERE_DATACENTER}
folder: |-
  ${VSPHERE_FOLDER}
resourcePool: |-
  ${VSPHERE_RESOURCE_POOL}
datastore: |-
  ${VSPHERE_DATASTORE}
storagePolicyName: |-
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
