users:
  - name: capv
    #include ssh-key
#include cloud-init-node
