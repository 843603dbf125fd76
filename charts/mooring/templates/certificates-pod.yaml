{{- if eq (include "mooring.issuer" .) "pod" }}
{{- $name := "mooring-certificates" }}
{{- $selector := include "mooring.selector" "certificates" }}
{{- $labels := include "mooring.labels" . | fromYaml }}
{{- $leaves := include "mooring.leaves" . | fromYaml }}
{{- $crds := list }}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
  {{- $crd := $.Files.Get $path | fromYaml }}
  {{- if dig "spec" "conversion" "webhook" nil $crd }}
    {{- $crds = append $crds $crd.metadata.name }}
  {{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mooring.metadata" (list . $name) | nindent 2 }}
data:
  plan.json: {{ dict "authority" "mooring-ca" "leaves" $leaves "labels" $labels "crds" $crds "webhooks" "mooring" | toJson | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "mooring.metadata" (list . $name) | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) $labels | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      volumes:
        - name: plan
          configMap: {name: {{ $name }}}
      {{- include "mooring.pod" (list . (omit .Values.reconciler "affinity")) | nindent 6 }}
          name: certificates
          command: [mooring, certificates]
          args: [--plan=/etc/mooring/plan.json]
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: plan, mountPath: /etc/mooring, readOnly: true}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "mooring.metadata" (list . $name) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "mooring.metadata" (list . $name) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ append (keys $leaves | sortAlpha) "mooring-ca" | toJson }}
    verbs: [get, update]
  # Kubernetes cannot hold this verb to some names.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "mooring.metadata" (list . $name) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- toYaml $labels | nindent 4 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: {{ toJson $crds }}
    verbs: [get, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [mooring]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- toYaml $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
