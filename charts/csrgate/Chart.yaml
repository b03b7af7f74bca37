apiVersion: v2
name: csrgate
description: Holds every approval of a CertificateSigningRequest to one Rego policy
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
home: https://github.com/csrgate/csrgate
sources:
  - https://github.com/csrgate/csrgate
keywords: [admission, certificates, csr, rego, security]
annotations:
  artifacthub.io/license: Apache-2.0
