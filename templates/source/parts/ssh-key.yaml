sudo: ALL=(ALL) NOPASSWD:ALL
# The list has an item only if there is a key: ${VSPHERE_SSH_AUTHORIZED_KEY:=""}
sshAuthorizedKeys:
  ${VSPHERE_SSH_AUTHORIZED_KEY/${VSPHERE_SSH_AUTHORIZED_KEY:=.}/- |-}
    ${VSPHERE_SSH_AUTHORIZED_KEY}
