# What this platform files, read from its source and not captured from a live cluster. Outcomes are model-labelled.
# The pre-flight warns of a policy that would refuse one of these while the profile is on.
cases:
- name: minio-tenant-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  request:
    commonName: system:node:*.myminio-hl.tenant-1.svc.cluster.local
    organizations: ['system:nodes']
    dnsNames: ['myminio-pool-0-{0...3}.myminio-hl.tenant-1.svc.cluster.local', minio.tenant-1.svc.cluster.local, minio.tenant-1, minio.tenant-1.svc, '*.myminio-hl.tenant-1.svc.cluster.local',
      '*.tenant-1.svc.cluster.local']
    key: p256
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [minio]
  want: {allowed: true}

- name: minio-kes-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  request:
    commonName: system:node:*.myminio-kes-hl-svc.tenant-1.svc.cluster.local
    organizations: ['system:nodes']
    dnsNames: [myminio-kes-0.myminio-kes-hl-svc.tenant-1.svc.cluster.local, myminio-kes-hl-svc.tenant-1.svc.cluster.local]
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  settings:
    profiles: [minio]
  want: {allowed: true}

- name: minio-operator-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  request:
    commonName: system:node:operator.minio-operator.svc
    organizations: ['system:nodes']
    dnsNames: [operator, operator.minio-operator.svc, operator.minio-operator.svc.cluster.local, minio-operator-service.minio-operator.svc]
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  settings:
    profiles: [minio]
  want: {allowed: true}

- name: minio-sts-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  request:
    commonName: system:node:sts.minio-operator.svc
    organizations: ['system:nodes']
    dnsNames: [sts, sts.minio-operator.svc, sts.minio-operator.svc.example.internal]
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:minio-operator:minio-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:minio-operator', 'system:authenticated']
  settings:
    profiles: [minio]
  want: {allowed: true}
