{{- define "mooring.reconciler.pod" -}}
annotations:
  kubectl.kubernetes.io/default-container: manager
pod:
  serviceAccountName: mooring-reconciler
  volumes:
    - name: tls
      secret: {secretName: mooring-reconciler-tls}
    - name: credentials
      secret:
        secretName: {{ quote .Values.reconciler.credentialsSecret }}
        optional: true
container:
  # clusterctl's name for a provider's controller.
  name: manager
  command: [cluster-api-reconciler]
  args:
    - --owner-name={{ .Values.reconciler.ownerName }}
    - --credentials-file=/etc/capv/credentials.yaml
    {{- if .Values.reconciler.antiAffinity }}
    - --feature-gates=NodeAntiAffinity=true
    {{- end }}
    - --webhook-port=9443
    - --webhook-cert-dir=/etc/mooring/tls
  # Variables and not flags, so that they serve `mooring` in this pod too.
  env:
    - {name: MOORING_GATEWAY, value: "mooring-gateway:50051"}
    - {name: MOORING_GATEWAY_TLS_DIR, value: /etc/mooring/tls}
    - name: POD_NAMESPACE
      valueFrom:
        fieldRef: {fieldPath: metadata.namespace}
  ports:
    - {name: webhooks, containerPort: 9443}
  volumeMounts:
    - {name: tls, mountPath: /etc/mooring/tls, readOnly: true}
    - {name: credentials, mountPath: /etc/capv, readOnly: true}
{{- end }}

{{- include "mooring.deployment" (list . "reconciler" (include "mooring.reconciler.pod" . | fromYaml)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mooring.metadata" (list . "mooring-reconciler") | nindent 2 }}
spec:
  selector:
    {{- include "mooring.selector" "reconciler" | nindent 4 }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: metrics, port: 8080, targetPort: metrics}
