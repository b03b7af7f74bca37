apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    resources:
      - group: certificates.k8s.io
        resources: [certificatesigningrequests/approval]
