#include vm
      dhcp4: true
