gateway:
  clients:
  - connections:
    - "*"
    name: example-tool
    role: read
  connections:
  - address: vcenter.invalid
    name: lab
    passwordSecret:
      key: password
      name: vcenter
    username: gateway
image:
  repository: registry.invalid/mooring
