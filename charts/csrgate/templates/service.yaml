apiVersion: v1
kind: Service
metadata:
  {{- include "csrgate.metadata" (list . "" (include "csrgate.selector" . | fromYaml)) | nindent 2 }}
spec:
  selector:
    {{- include "csrgate.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
