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
