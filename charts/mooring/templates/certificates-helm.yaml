{{- if eq (include "mooring.issuer" .) "helm" }}
{{- include "mooring.findAuthority" . }}
# Kept so that an upgrade can sign for a new client. No pod mounts it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "mooring.metadata" (list . "mooring-ca") | nindent 2 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ b64enc .authority.Cert }}
  tls.key: {{ b64enc .authority.Key }}
{{- range $name, $leaf := include "mooring.leaves" . | fromYaml }}
{{- $annotation := "mooring.infrastructure.cluster.x-k8s.io/issued-for" }}
{{- $wanted := list $leaf $.authority.Cert | toJson | sha256sum }}
{{- $installed := lookup "v1" "Secret" $.Release.Namespace $name }}
{{- $data := $installed.data }}
{{- if ne $wanted (dig "metadata" "annotations" $annotation "" $installed) }}
  {{- $new := genSignedCertWithKey $leaf.commonName ($leaf.ipAddresses | default list) ($leaf.dnsNames | default list) 3650 $.authority (genPrivateKey "ecdsa") }}
  {{- $data = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) "ca.crt" (b64enc $.authority.Cert) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "mooring.metadata" (list $ $name) | nindent 2 }}
  annotations:
    {{ $annotation }}: {{ quote $wanted }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
