# The chart's values in the lab. Each environment puts its own vCenter in the connection.
image:
  repository: registry.invalid/mooring
gateway:
  connections:
    - name: lab
      address: vcenter.invalid
      username: gateway
      passwordSecret: {name: vcenter, key: password}
  clients:
    - {name: example-tool, role: read, connections: ["*"]}
monitoring:
  serviceMonitor: true
  alerts: true
  dashboard: true
