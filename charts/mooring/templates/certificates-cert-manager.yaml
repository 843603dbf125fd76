{{- if eq .Values.certificates.source "cert-manager" }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "mooring.metadata" (list . "mooring-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "mooring.metadata" (list . "mooring-ca") | nindent 2 }}
spec:
  secretName: mooring-ca
  commonName: mooring-ca
  isCA: true
  duration: 87600h
  # With the same key, certificates from before and after its renewal trust each other.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: mooring-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "mooring.metadata" (list . "mooring-ca") | nindent 2 }}
spec:
  ca: {secretName: mooring-ca}
{{- range $name, $leaf := include "mooring.leaves" . | fromYaml }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "mooring.metadata" (list $ $name) | nindent 2 }}
spec:
  secretName: {{ $name }}
  {{- toYaml $leaf | nindent 2 }}
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: mooring-ca}
{{- end }}
{{- end }}
