{{/* Names are fixed: the CRDs allow one installation in a cluster. */}}

{{- define "mooring.labels" -}}
app.kubernetes.io/name: mooring
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
cluster.x-k8s.io/provider: infrastructure-vsphere
{{- end }}

{{/* Takes a component, such as "gateway". */}}
{{- define "mooring.selector" -}}
app.kubernetes.io/name: mooring
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes the root and a name. */}}
{{- define "mooring.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "mooring.labels" $root | nindent 2 }}
{{- end }}
