{{- $ca := or .Values.extraCA.pem .Values.extraCA.configMap }}
{{- if and .Values.extraCA.pem .Values.extraCA.configMap }}
{{- fail "extraCA: set either pem or configMap" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: managednode-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "managednode.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "managednode.selector" . | nindent 6 }}
  template:
    metadata:
      {{- $labels := include "managednode.labels" . | fromYaml }}
      {{- if .Values.podIdentity }}
      {{- $_ := set $labels "pod-identity.cce.io/injection" "on" }}
      {{- end }}
      labels: {{- merge $labels .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/extra-ca" (sha256sum .Values.extraCA.pem)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: managednode-manager
      {{- include "managednode.pod" . | nindent 6 }}
      affinity: {{ if and (.Values.karpenter).enabled (not .Values.affinity) }}{{ include "managednode.offKarpenter" . }}{{ else }}{{ toJson .Values.affinity }}{{ end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - maxSkew: 1
          topologyKey: {{ . }}
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "managednode.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: manager
          {{- include "managednode.image" (list . .Values.image) | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --leader-elect
            - --health-probe-bind-address=:8081
            - --zap-log-level={{ .Values.logLevel }}
            {{- if .Values.metrics.enabled }}
            - --metrics-bind-address=:8443
            {{- end }}
            {{- if include "managednode.agent" . }}
            - {{ print "--agent-image=" (include "managednode.image" (list . .Values.image) | fromYaml).image | quote }}
            {{- else }}
            - --agent-namespace=
            {{- end }}
            {{- with .Values.clusterID }}
            - {{ print "--cluster-id=" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- with .Values.proxy }}
            {{- if or .http .https }}
            - {name: HTTP_PROXY, value: {{ quote .http }}}
            - {name: HTTPS_PROXY, value: {{ quote .https }}}
            - {name: NO_PROXY, value: {{ concat (list "$(KUBERNETES_SERVICE_HOST)" ".svc" ".cluster.local" "169.254.0.0/16") .noProxy | join "," | quote }}}
            {{- end }}
            {{- end }}
            {{- if $ca }}
            # Go reads this folder besides the image's own bundle.
            - {name: SSL_CERT_DIR, value: /etc/extra-ca}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: health, containerPort: 8081}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 8443}
            {{- end }}
          {{- include "managednode.container" . | nindent 10 }}
          resources: {{ toJson .Values.resources }}
          {{- if $ca }}
          volumeMounts:
            - {name: extra-ca, mountPath: /etc/extra-ca, readOnly: true}
      volumes:
        - name: extra-ca
          configMap: {name: {{ .Values.extraCA.configMap | default "managednode-extra-ca" | quote }}}
          {{- end }}
{{- with .Values.extraCA.pem }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: managednode-extra-ca
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "managednode.labels" $ | nindent 4 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: managednode-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "managednode.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "managednode.selector" . | nindent 6 }}
{{- end }}
