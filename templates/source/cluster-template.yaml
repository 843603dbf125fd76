# Nodes on DHCP, and kube-vip for the control plane endpoint.
#include cluster
---
#include machines-dhcp
---
#include control-plane-start
    #include cloud-init
    #include kube-vip
---
#include worker-config-start
      #include cloud-init
