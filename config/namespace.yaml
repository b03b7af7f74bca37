apiVersion: v1
kind: Namespace
metadata:
  name: csrgate
  labels:
    pod-security.kubernetes.io/enforce: restricted
