{{/* Every certificate that the authority signs: by Secret, its common name and other names. */}}
{{- define "mooring.leaves" -}}
{{- $namespace := .Release.Namespace -}}
mooring-gateway-tls:
  commonName: mooring-gateway
  usages: [digital signature, server auth]
  ipAddresses: [127.0.0.1]
  dnsNames:
    - mooring-gateway
    - mooring-gateway.{{ $namespace }}.svc
    - mooring-gateway.{{ $namespace }}.svc.cluster.local
    - localhost
    {{- range .Values.gateway.extraNames }}
    - {{ quote . }}
    {{- end }}
mooring-reconciler-tls:
  commonName: mooring-reconciler
  usages: [digital signature, server auth, client auth]
  dnsNames:
    - mooring-reconciler.{{ $namespace }}.svc
{{- range .Values.gateway.clients }}
mooring-client-{{ .name }}:
  commonName: {{ quote .name }}
  usages: [digital signature, client auth]
{{- end }}
{{- end }}

{{/*
Who makes the certificates: cert-manager, helm, or a pod. With no cluster to ask, as under
`helm template` or Argo CD, Helm would make new keys at each rendering and print them.
*/}}
{{- define "mooring.issuer" -}}
{{- if not .issuer }}
  {{- $isBlind := and (eq .Values.certificates.source "helm") (not (lookup "v1" "Namespace" "" "kube-system")) }}
  {{- $_ := set . "issuer" (ternary "pod" .Values.certificates.source $isBlind) }}
{{- end }}
{{- .issuer }}
{{- end }}

{{/*
Leaves Helm's authority in .authority, which all templates share: the installed one, or else a new one.
*/}}
{{- define "mooring.findAuthority" -}}
{{- if not .authority }}
  {{- $installed := (lookup "v1" "Secret" .Release.Namespace "mooring-ca").data }}
  {{- if $installed }}
    {{- $_ := set . "authority" (buildCustomCert (get $installed "tls.crt") (get $installed "tls.key")) }}
  {{- else }}
    {{- $_ := set . "authority" (genCAWithKey "mooring-ca" 3650 (genPrivateKey "ecdsa")) }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
Takes the root, a generated CRD or webhook configuration, and its clientConfigs. Points them at this release.
*/}}
{{- define "mooring.leadToReconciler" -}}
{{- $root := index . 0 }}
{{- $metadata := (index . 1).metadata }}
{{- $_ := merge $metadata.labels (include "mooring.labels" $root | fromYaml) }}
{{- range index . 2 }}
  {{- $_ := set .service "namespace" $root.Release.Namespace }}
  {{- /* Set without cert-manager too: CAPV's value would stay on an adopted CRD, and bring back its authority. */}}
  {{- $from := printf "%s/mooring-reconciler-tls" $root.Release.Namespace }}
  {{- $_ := merge $metadata (dict "annotations" (dict "cert-manager.io/inject-ca-from" $from)) }}
  {{- if eq (include "mooring.issuer" $root) "helm" }}
    {{- include "mooring.findAuthority" $root }}
    {{- $_ := set . "caBundle" (b64enc $root.authority.Cert) }}
  {{- end }}
{{- end }}
{{- end }}
