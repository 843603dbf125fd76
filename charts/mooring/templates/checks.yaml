{{- /* Refuses what the schema cannot, before it becomes a pod that fails to start. */}}
{{- if not .Values.image.repository }}
  {{- fail "set image.repository to where you pushed the image: see docs/install.md" }}
{{- end }}

{{- $connections := list }}
{{- range .Values.gateway.connections }}
  {{- if has .name $connections }}
    {{- fail (printf "gateway.connections: two are named %q" .name) }}
  {{- else if and .insecure (or .caBundle .thumbprints) }}
    {{- fail (printf "gateway.connections: %q is insecure, which excludes caBundle and thumbprints" .name) }}
  {{- end }}
  {{- $connections = append $connections .name }}
{{- end }}

{{- $names := list "mooring-ca" "mooring-gateway" "mooring-reconciler" }}
{{- range $client := .Values.gateway.clients }}
  {{- if has .name $names }}
    {{- fail (printf "gateway.clients: the name %q is taken" .name) }}
  {{- else if and (ne .role "register") (not .connections) }}
    {{- fail (printf "gateway.clients: %q has no connections, so it could use nothing" .name) }}
  {{- else if and (eq .role "read") (or .owners .anyVm) }}
    {{- fail (printf "gateway.clients: %q has owners or anyVm, which need the role operate or register" .name) }}
  {{- end }}
  {{- range without (.connections | default list) "*" }}
    {{- if not (has . $connections) }}
      {{- fail (printf "gateway.clients: %q names the connection %q, which is not in gateway.connections" $client.name .) }}
    {{- end }}
  {{- end }}
  {{- $names = append $names .name }}
{{- end }}

{{- with .Values.networkPolicy }}
  {{- if and (not .enabled) (or .gatewayFrom .metricsFrom) }}
    {{- fail "networkPolicy: gatewayFrom and metricsFrom restrict nothing unless it is enabled" }}
  {{- end }}
{{- end }}
{{- with .Values.monitoring }}
  {{- if and .labels (not (or .serviceMonitor .alerts .dashboard)) }}
    {{- fail "monitoring.labels needs one of serviceMonitor, alerts and dashboard" }}
  {{- end }}
{{- end }}

{{- /* With CAPV stopped, its webhooks would refuse every write. */}}
{{- range list "Mutating" "Validating" }}
  {{- $name := printf "capv-%s-webhook-configuration" (lower .) }}
  {{- if lookup "admissionregistration.k8s.io/v1" (printf "%sWebhookConfiguration" .) "" $name }}
    {{- fail (printf "CAPV is installed: stop it, and delete %s, as docs/capv.md describes" $name) }}
  {{- end }}
{{- end }}
