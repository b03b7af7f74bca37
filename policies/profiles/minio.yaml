description: The MinIO operator, in the namespace minio-operator, with tenants that keep the default names.
givesUp: >-
  The operator may get serving certificates for a tenant's Services, with a wildcard for all Services of the tenant's
  namespace. For a tenant in the namespace `default`, that wildcard would cover the API server's name.
exceptions:
  - name: tenant
    reason: the operator has the kubelet signer sign a tenant's certificate
    match:
      signer: kubernetes.io/kubelet-serving
      requester: &operator {users: ["system:serviceaccount:minio-operator:minio-operator"]}
      commonName: 'system:node:\*.{tenant}-hl.{namespace}.svc.{domain}'
      organizations: ["system:nodes"]
    waive: &no-node [node-subject, node-requester, node-known, node-listed, self-approval]
    addresses:
      - "*.{tenant}-hl.{namespace}.svc.{domain}"
      - "minio.{namespace}"
      - "minio.{namespace}.svc"
      - "minio.{namespace}.svc.{domain}"
      - '\*.{namespace}.svc.{domain}'
  - name: kes
    reason: the operator has the kubelet signer sign the certificate of a tenant's key server
    match:
      signer: kubernetes.io/kubelet-serving
      requester: *operator
      commonName: 'system:node:\*.{tenant}-kes-hl-svc.{namespace}.svc.{domain}'
      organizations: ["system:nodes"]
    waive: *no-node
    addresses:
      - "*.{tenant}-kes-hl-svc.{namespace}.svc.{domain}"
      - "{tenant}-kes-hl-svc.{namespace}.svc.{domain}"
  - name: operator
    reason: the operator has the kubelet signer sign the certificates of its own Services
    match:
      signer: kubernetes.io/kubelet-serving
      requester: *operator
      commonName: "system:node:{service}.minio-operator.svc"
      organizations: ["system:nodes"]
    waive: *no-node
    addresses:
      - operator
      - sts
      - console
      - minio-operator-service.minio-operator.svc
      - "{service}.minio-operator.svc"
      - "{service}.minio-operator.svc.{domain}"
