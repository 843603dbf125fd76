#include vm
      addressesFromPools:
        - apiGroup: '${NODE_IPAM_POOL_API_GROUP}'
          kind: '${NODE_IPAM_POOL_KIND}'
          name: '${NODE_IPAM_POOL_NAME}'
      nameservers:
        - '${NAMESERVER}'
