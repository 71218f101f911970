{{- if and .Values.rbac.create (eq .Values.provider "kubernetes") -}}
{{- $name := printf "%s:%s" .Release.Namespace (include "decom.name" .) -}}
{{- $verbs := ternary "[get, delete, patch]" "[get]" (eq .Values.mode "sweep") -}}
# The rules that `decom policy kubernetes [--read-only]` prints.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name | quote }}
  labels: {{- include "decom.labels" . | nindent 4 }}
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  - apiGroups: [""]
    resources: [endpoints]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces, secrets, serviceaccounts, configmaps]
    verbs: {{ $verbs }}
  - apiGroups:
      - rbac.authorization.k8s.io
      - fleet.cattle.io
      - management.cattle.io
      - project.cattle.io
      - cluster.x-k8s.io
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - ipam.cluster.x-k8s.io
    resources: ["*"]
    verbs: {{ $verbs }}
  {{- if eq .Values.mode "sweep" }}
  - apiGroups: [management.cattle.io]
    resources: [users]
    verbs: [manage-users]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name | quote }}
  labels: {{- include "decom.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "decom.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
