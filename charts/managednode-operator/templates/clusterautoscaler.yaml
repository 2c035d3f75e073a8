{{- with .Values.clusterAutoscaler }}
{{- if .enabled }}
{{- $name := "managednode-cluster-autoscaler" }}
{{- $selector := dict "app.kubernetes.io/name" $name }}
{{- $labels := merge (dict) $selector (include "managednode.labels" $ | fromYaml) }}
{{- $metadata := dict "name" $name "namespace" $.Release.Namespace "labels" $labels | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
{{- include "managednode.roles" (list $ "cluster-autoscaler" $name) }}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  selector: {{ toJson $selector }}
  ports:
    - {name: grpc, port: 8086, targetPort: grpc}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  # One at a time, so that two replicas never scale the same group.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "managednode.pod" $ | nindent 6 }}
      containers:
        - name: service
          {{- include "managednode.image" (list $ .image) | nindent 10 }}
          args: ["--listen=:8086", --tls-dir=/etc/tls, "--health-probe-bind-address=:8081"]
          ports:
            - {name: grpc, containerPort: 8086}
            - {name: health, containerPort: 8081}
          {{- include "managednode.container" $ | nindent 10 }}
          resources: {{ toJson .resources }}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ required "clusterAutoscaler.tlsSecret: name a Secret with tls.crt, tls.key and ca.crt" .tlsSecret | quote }}
{{- end }}
{{- end }}
