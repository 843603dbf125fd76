{{- /* Egress stays open: vCenters and workload clusters can be anywhere. */}}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $metrics := dict "ports" (list (dict "port" 8080)) }}
{{- with .metricsFrom }}
  {{- $_ := set $metrics "from" . }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mooring.metadata" (list $ "mooring-gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mooring.selector" "gateway" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 50051}]
      from:
        - podSelector:
            matchLabels:
              {{- include "mooring.selector" "reconciler" | nindent 14 }}
        - podSelector:
            matchLabels:
              {{- include "mooring.selector" "uninstall-check" | nindent 14 }}
        {{- with .gatewayFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    - {{ toJson $metrics }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "mooring.metadata" (list $ "mooring-reconciler") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "mooring.selector" "reconciler" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # From anywhere: no selector matches an API server.
    - ports: [{port: 9443}]
    - {{ toJson $metrics }}
{{- end }}
{{- end }}
