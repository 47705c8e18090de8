apiVersion: jenkins.io/v1alpha2
kind: Jenkins
metadata:
  name: {{ .Release.Name | quote }}
spec:
  {{- omit .Values "global" | toYaml | nindent 2 }}
