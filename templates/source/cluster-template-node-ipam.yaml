# Nodes with addresses from an IPAM pool, and kube-vip for the control plane endpoint.
#include cluster
---
#include machines-ipam
---
#include control-plane-start
    #include cloud-init
    #include kube-vip
---
#include worker-config-start
      #include cloud-init
