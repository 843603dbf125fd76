{{- define "mooring.gateway.files" -}}
{{- $files := dict }}
{{- $connections := list }}
{{- range $index, $given := .Values.gateway.connections }}
  {{- $connection := omit $given "passwordSecret" "caBundle" }}
  {{- $_ := set $connection "passwordFile" (printf "password-%d" $index) }}
  {{- with $given.caBundle }}
    {{- $_ := set $connection "caFile" (printf "ca-%d.pem" $index) }}
    {{- $_ := set $files $connection.caFile . }}
  {{- end }}
  {{- $connections = append $connections $connection }}
{{- end }}
{{- /* anyVm, since the VMs that CAPV made have no mark. */}}
{{- $reconciler := dict "name" "mooring-reconciler" "role" "register" "owners" (list .Values.reconciler.ownerName) "anyVm" true }}
{{- $configuration := dict "connections" $connections "clients" (prepend .Values.gateway.clients $reconciler) "allowedAddresses" .Values.gateway.allowedAddresses }}
{{- set $files "gateway.yaml" (toPrettyJson $configuration) | toYaml }}
{{- end }}

{{- define "mooring.gateway.pod" -}}
annotations:
  # The gateway reads its configuration once.
  checksum/config: {{ include "mooring.gateway.files" . | sha256sum | quote }}
pod:
  automountServiceAccountToken: false
  volumes:
    - name: tls
      secret: {secretName: mooring-gateway-tls}
    - name: config
      projected:
        sources:
          - configMap: {name: mooring-gateway}
          {{- range $index, $connection := .Values.gateway.connections }}
          - secret:
              name: {{ quote $connection.passwordSecret.name }}
              items:
                - key: {{ quote $connection.passwordSecret.key }}
                  path: password-{{ $index }}
          {{- end }}
container:
  name: gateway
  command: [vcenter-gateway]
  args:
    - --listen={{ include "mooring.everywhere" . }}:50051
    - --tls-dir=/etc/mooring/tls
    - --config=/etc/mooring/config/gateway.yaml
  ports:
    - {name: grpc, containerPort: 50051}
  volumeMounts:
    - {name: tls, mountPath: /etc/mooring/tls, readOnly: true}
    - {name: config, mountPath: /etc/mooring/config, readOnly: true}
{{- end }}

{{- include "mooring.deployment" (list . "gateway" (include "mooring.gateway.pod" . | fromYaml)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mooring.metadata" (list . "mooring-gateway") | nindent 2 }}
data:
  {{- include "mooring.gateway.files" . | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mooring.metadata" (list . "mooring-gateway") | nindent 2 }}
spec:
  # Registered connections and operations live in one replica.
  sessionAffinity: ClientIP
  selector:
    {{- include "mooring.selector" "gateway" | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 8080, targetPort: metrics}
