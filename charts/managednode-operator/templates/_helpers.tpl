{{/* Names are fixed: a cluster has one operator, and a second release should collide with the first. */}}
{{- define "managednode.selector" -}}
app.kubernetes.io/name: managednode-operator
{{- end }}

{{- define "managednode.labels" -}}
{{ include "managednode.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Returns a non-empty string if a group in the values has the field. Takes the root and the field's name. */}}
{{- define "managednode.uses" -}}
{{- $field := index . 1 }}
{{- range (first .).Values.nodeGroups }}
{{- if and (hasKey . $field) (ne (toString (get . $field)) "false") }}yes{{ end }}
{{- end }}
{{- end }}

{{/* Returns a non-empty string if the agent is on. Reused values of an earlier release do not have the key. */}}
{{- define "managednode.agent" -}}
{{- if dig "enabled" .Values.features.joinTokens (.Values.agent | default dict) }}yes{{ end }}
{{- end }}

{{- define "managednode.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Delete=false,Prune=false
{{- end }}

{{/* Takes the root and an image's values. */}}
{{- define "managednode.image" -}}
{{- $root := first . }}
{{- with last . -}}
image: {{ ternary (print .repository "@" .digest) (print .repository ":" (.tag | default $root.Chart.AppVersion | replace "+" "_")) (ne .digest "") | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
{{- end }}
{{- end }}

{{/* What the spec of every pod has. */}}
{{- define "managednode.pod" -}}
priorityClassName: {{ .Values.priorityClassName | quote }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* What every container has. It needs a port named health. */}}
{{- define "managednode.container" -}}
livenessProbe:
  httpGet: {path: /healthz, port: health}
  initialDelaySeconds: 15
  periodSeconds: 20
readinessProbe:
  httpGet: {path: /readyz, port: health}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The roles of one feature, bound to a ServiceAccount. Takes the root, the feature and the account. */}}
{{- define "managednode.roles" -}}
{{- $root := first . }}
{{- $account := last . }}
{{- range $root.Files.Get (printf "generated/role-%s.yaml" (index . 1)) | splitList "---\n" | compact }}
{{- $role := fromYaml . }}
{{- if eq ($role.metadata.namespace | default "") "managednode-system" }}
{{- /* The name differs, because the feature may already have a Role in the release's namespace. */}}
{{- $_ := set $role "metadata" (dict "name" (print $role.metadata.name "-own") "namespace" $root.Release.Namespace) }}
{{- end }}
{{- $_ := set $role.metadata "labels" (include "managednode.labels" $root | fromYaml) }}
---
{{ toYaml $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
metadata: {{- toYaml $role.metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role.kind }}, name: {{ $role.metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
{{- end }}

{{/* An affinity for the nodes that Karpenter does not remove. */}}
{{- define "managednode.offKarpenter" -}}
{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}]}}}
{{- end }}
