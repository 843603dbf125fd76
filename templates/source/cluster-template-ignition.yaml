# Flatcar nodes on DHCP, and kube-vip for the control plane endpoint.
#include cluster
---
#include machines-dhcp
---
#include control-plane-start
    #include ignition
    #include kube-vip
---
#include worker-config-start
      #include ignition
