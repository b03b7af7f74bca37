# What this platform files, read from its source and not captured from a live cluster. Outcomes are model-labelled.
# The pre-flight warns of a policy that would refuse one of these while the profile is on.
cases:
- name: liqo-virtual-kubelet-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:liqo-tenant-provider-1:provider-1
    groups: ['system:serviceaccounts', 'system:serviceaccounts:liqo-tenant-provider-1', 'system:authenticated']
  request:
    commonName: system:node:provider-1
    organizations: ['system:nodes']
    ipAddresses: [10.244.1.23]
    key: p256
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:liqo:liqo-controller-manager
    groups: ['system:serviceaccounts', 'system:serviceaccounts:liqo', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [liqo]
  want: {allowed: true}

- name: liqo-virtual-kubelet-serving-prefixed
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:liqo-tenant-provider-1:vk-provider-1
    groups: ['system:serviceaccounts', 'system:serviceaccounts:liqo-tenant-provider-1', 'system:authenticated']
  request:
    commonName: system:node:provider-1
    organizations: ['system:nodes']
    ipAddresses: [10.244.1.23]
  usages: [digital signature, key encipherment, server auth]
  approver:
    username: system:serviceaccount:liqo:liqo-controller-manager
    groups: ['system:serviceaccounts', 'system:serviceaccounts:liqo', 'system:authenticated']
  settings:
    profiles: [liqo]
  want: {allowed: true}
