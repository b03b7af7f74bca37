# What this platform files, read from its source and not captured from a live cluster. Outcomes are model-labelled.
# The pre-flight warns of a policy that would refuse one of these while the profile is on.
cases:
- name: kubeedge-metaserver
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:kubeedge:cloudcore
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kubeedge', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    ipAddresses: [127.0.0.1, 169.254.30.10]
    key: p256
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:kubeedge:cloudcore
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kubeedge', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [kubeedge]
  want: {allowed: true}

- name: kubeedge-metaserver-impersonated
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    ipAddresses: [127.0.0.1, 169.254.30.10]
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:kubeedge:cloudcore
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kubeedge', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [kubeedge]
  want: {allowed: true}
