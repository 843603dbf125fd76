sudo: ALL=(ALL) NOPASSWD:ALL
sshAuthorizedKeys:
  # Cluster API refuses an empty key, and sshd skips a comment.
  - |-
    ${VSPHERE_SSH_AUTHORIZED_KEY:=# no key}
