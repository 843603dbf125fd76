- name: image
  definitions:
    - selector:
        #include every-vm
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
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/numCPUs, valueFrom: {variable: numCPUs}}
- name: memoryMiB
  enabledIf: '{{ if .memoryMiB }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/memoryMiB, valueFrom: {variable: memoryMiB}}
- name: diskGiB
  enabledIf: '{{ if .diskGiB }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/diskGiB, valueFrom: {variable: diskGiB}}
- name: datacenter
  enabledIf: '{{ if .datacenter }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/datacenter, valueFrom: {variable: datacenter}}
- name: folder
  enabledIf: '{{ if .folder }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/folder, valueFrom: {variable: folder}}
- name: resourcePool
  enabledIf: '{{ if .resourcePool }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/resourcePool, valueFrom: {variable: resourcePool}}
- name: datastore
  enabledIf: '{{ if .datastore }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/datastore, valueFrom: {variable: datastore}}
- name: storagePolicy
  enabledIf: '{{ if .storagePolicy }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/storagePolicyName, valueFrom: {variable: storagePolicy}}
- name: network
  enabledIf: '{{ if .network }}true{{ end }}'
  definitions:
    - selector:
        #include every-vm
      jsonPatches:
        - {op: add, path: /spec/template/spec/network/devices/0/networkName, valueFrom: {variable: network}}
