# Nodes on DHCP, behind a load balancer that you provide.
#include cluster
---
#include machines-dhcp
---
#include control-plane-start
    #include cloud-init
---
#include worker-config-start
      #include cloud-init
