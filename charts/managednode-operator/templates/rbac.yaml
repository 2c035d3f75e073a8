apiVersion: v1
kind: ServiceAccount
metadata:
  name: managednode-manager
  namespace: {{ .Release.Namespace }}
  labels: {{- include "managednode.labels" . | nindent 4 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- $features := .Values.features }}
{{- $controlPlane := or $features.controlPlane (include "managednode.uses" (list . "controlPlane")) }}
{{- $roles := dict
  "manager" true
  "metrics" .Values.metrics.enabled
  "join" (or $features.joinTokens (include "managednode.uses" (list . "bootstrap")))
  "agent" (include "managednode.agent" .)
  "control-plane" $controlPlane
  "serving-certificates" (or $features.approveServingCertificates (include "managednode.uses" (list . "approveServingCertificates"))) }}
{{- range $name, $on := $roles }}
{{- if $on }}
{{- include "managednode.roles" (list $ $name "managednode-manager") }}
{{- end }}
{{- end }}
---
{{ .Files.Get "generated/user_roles.yaml" }}
{{- if include "managednode.agent" . }}
---
{{ .Files.Get "generated/namespace.yaml" }}
{{- end }}
{{- if $controlPlane }}
---
{{ .Files.Get "generated/certificates.yaml" }}
{{- end }}
