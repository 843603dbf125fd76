{{- /* Whoever uninstalls may start CAPV next, which would destroy an abandoned VM, for one. */}}
{{- /* A rendering with no cluster to ask may be applied by a tool that would run the Job at once. */}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
{{- $reconciler := include "mooring.reconciler.pod" . | fromYaml }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "mooring.metadata" (list . "mooring-uninstall-check") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
    mooring.infrastructure.cluster.x-k8s.io/help: >-
      If this Job fails, its log lists what CAPV would get wrong. To uninstall all the same, pass --no-hooks.
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        {{- include "mooring.selector" "uninstall-check" | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- toYaml $reconciler.pod | nindent 6 }}
      {{- include "mooring.pod" (list . (omit .Values.reconciler "affinity")) | nindent 6 }}
          name: doctor
          command: [mooring, doctor, --all-namespaces, --to-capv]
          {{- pick $reconciler.container "env" "volumeMounts" | toYaml | nindent 10 }}
          {{- pick .Values.reconciler "resources" | toYaml | nindent 10 }}

{{- end }}

