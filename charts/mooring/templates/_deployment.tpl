{{/* The host part of an address to listen on. */}}
{{- define "mooring.everywhere" -}}
{{ ternary "[::]" "0.0.0.0" .Values.ipv6 }}
{{- end }}

{{/*
What every pod's spec has, up to the settings of its one container. Takes the root, and the values
that say where it runs.
*/}}
{{- define "mooring.pod" -}}
{{- $root := first . }}
{{- $image := $root.Values.image -}}
# A Service named mooring-gateway would add MOORING_GATEWAY_* variables of its own.
enableServiceLinks: false
{{- range $key, $value := pick (last .) "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- with $image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext:
  # The image names its user. OpenShift chooses another, and refuses a pod that asks for one.
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
containers:
  - image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
    imagePullPolicy: {{ $image.pullPolicy }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/*
A service's Deployment and disruption budget. Takes the root, "gateway" or "reconciler", and the
parts that differ: annotations, pod and container.
*/}}
{{- define "mooring.deployment" -}}
{{- $root := index . 0 }}
{{- $component := index . 1 }}
{{- $own := index . 2 }}
{{- $values := get $root.Values $component }}
{{- $name := printf "mooring-%s" $component }}
{{- $selector := include "mooring.selector" $component }}

{{- $args := append $own.container.args (printf "--diagnostics-address=%s:8080" (include "mooring.everywhere" $root)) }}
{{- $args = append $args (printf "--log-level=%s" $root.Values.logLevel) }}
{{- range $extra := $values.extraArgs }}
  {{- $flag := splitList "=" $extra | first }}
  {{- range $args }}
    {{- if hasPrefix (printf "%s=" $flag) . }}
      {{- fail (printf "%s.extraArgs: the chart sets %s itself" $component $flag) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $limit := dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1") }}
{{- $env := append ($own.container.env | default list) (dict "name" "MOORING_MEMORY_LIMIT" "valueFrom" $limit) }}
{{- range $variable, $value := $root.Values.otel }}
  {{- /* toString would write a large number with an exponent. */}}
  {{- $env = append $env (dict "name" $variable "value" (kindIs "string" $value | ternary $value (toJson $value))) }}
{{- end }}
{{- range $extra := $values.env }}
  {{- range $env }}
    {{- if eq .name $extra.name }}
      {{- fail (printf "%s.env: %s is set already" $component .name) }}
    {{- end }}
  {{- end }}
  {{- $env = append $env $extra }}
{{- end -}}

apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mooring.metadata" (list $root $name) | nindent 2 }}
spec:
  replicas: {{ int $values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) (include "mooring.labels" $root | fromYaml) | toYaml | nindent 8 }}
      {{- with merge (dict) ($own.annotations | default dict) ($values.podAnnotations | default dict) }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- toYaml $own.pod | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      {{- include "mooring.pod" (list $root $values) | nindent 6 }}
          {{- omit $own.container "args" "env" "ports" | toYaml | nindent 10 }}
          args:
            {{- concat $args ($values.extraArgs | default list) | toYaml | nindent 12 }}
          {{- with $env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            {{- append $own.container.ports (dict "name" "metrics" "containerPort" 8080) | toYaml | nindent 12 }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          # New connections keep coming until every node has heard that the pod is going.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- with $values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mooring.metadata" (list $root $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  # A pod that cannot start must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
