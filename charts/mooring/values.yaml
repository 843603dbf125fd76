# values.schema.json refuses any key that is not described here.

image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion if empty. "TAG@sha256:..." pins a digest.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

certificates:
  # helm: made at install, valid for ten years, and kept by upgrades. Where the chart is rendered
  # with no cluster to ask, as by Argo CD, a pod makes them instead.
  # cert-manager: made and renewed by it.
  source: helm

# error, warn, info, debug or trace, with overrides by module as in "info,kube=debug".
logLevel: info

# OpenTelemetry's standard variables, for both services. For example:
#   OTEL_EXPORTER_OTLP_ENDPOINT: http://collector.observability:4317
otel: {}

# Listen on [::], for a cluster whose pods have IPv6 addresses first.
ipv6: false

reconciler:
  # Written into each VM's mark. Installations that share a vCenter need different ones.
  ownerName: mooring
  # A Secret whose key credentials.yaml serves clusters with no identityRef. It need not exist.
  credentialsSecret: capv-manager-bootstrap-credentials
  # Keeps the VMs of a control plane, and those of each MachineDeployment, on different hosts.
  antiAffinity: false

  replicas: 2
  # Flags, as "--name=value". See `cluster-api-reconciler --help`.
  extraArgs: []
  # As in a container's spec.
  env: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  affinity: {}
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}

gateway:
  # vCenters for other tools. The reconciler needs none: it passes on each cluster's credentials.
  #   - name: production
  #     address: vcenter.example.com
  #     username: inventory@vsphere.local
  #     passwordSecret: {name: vcenter, key: password}
  #     caBundle: PEM     # or thumbprints: [...], or insecure: true; else the system's roots
  connections: []
  # Other tools. Each gets a certificate in the Secret mooring-client-NAME.
  #   - name: inventory
  #     role: read        # or operate, or register
  #     connections: [production]
  #     owners: []        # whose VMs it may change; its own name if empty
  #     anyVm: false
  clients: []
  # The vCenters that a cluster, or any other client, may name. [] allows none.
  allowedAddresses: ["*"]
  # More DNS names for the gateway's certificate, if you expose it under them.
  extraNames: []

  replicas: 2
  # Flags, as "--name=value". See `vcenter-gateway --help`.
  extraArgs: []
  # As in a container's spec; for HTTPS_PROXY, say.
  env: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  affinity: {}
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the gateway's API, besides the reconciler.
  gatewayFrom: []
  # Those that may read metrics. Anyone, if empty.
  metricsFrom: []

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # For those three objects, to match your Prometheus's selectors.
  labels: {}
  # The URL of a copy of docs/, which makes each alert's runbook_url a full link.
  docsURL: ""
