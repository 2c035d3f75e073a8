{{- /* Helm keeps groups and Secrets on uninstall, because the operator needs them to delete the machines. */}}
{{- range $name, $data := .Values.secrets }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name | quote }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "managednode.labels" $ | nindent 4 }}
  annotations: {{- include "managednode.keep" $ | nindent 4 }}
data:
  {{- range $key, $value := $data }}
  {{ $key | quote }}: {{ $value | b64enc | quote }}
  {{- end }}
{{- end }}
{{- range $name, $spec := .Values.nodeGroups }}
---
apiVersion: nodemanager.aldunelabs.com/v1alpha1
kind: NodeGroup
metadata:
  name: {{ $name | quote }}
  labels: {{- include "managednode.labels" $ | nindent 4 }}
  annotations: {{- include "managednode.keep" $ | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
