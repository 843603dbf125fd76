{{- /* They are templates because Helm never upgrades what is in a chart's crds folder. */}}
{{- range $path, $_ := .Files.Glob "generated/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $client := dig "spec" "conversion" "webhook" "clientConfig" nil $crd }}
{{- include "mooring.leadToReconciler" (list $ $crd (compact (list $client))) }}
{{- /* Deleting a CRD would delete every machine. */}}
{{- $_ := merge $crd.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ toYaml $crd }}
{{- end }}
