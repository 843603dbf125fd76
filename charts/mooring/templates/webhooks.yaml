{{- range $path, $_ := .Files.Glob "generated/webhooks/*.yaml" }}
{{- $configuration := $.Files.Get $path | fromYaml }}
{{- $clients := list }}
{{- range $configuration.webhooks }}
  {{- $clients = append $clients .clientConfig }}
{{- end }}
{{- include "mooring.leadToReconciler" (list $ $configuration $clients) }}
---
{{ toYaml $configuration }}
{{- end }}
