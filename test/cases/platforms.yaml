# What real platforms file, read from their source and documentation, not captured from live clusters.
# Namespaces of add-ons, and the approvers of managed platforms, vary or are unconfirmed. Outcomes are model-labelled.
cases:
- name: kubeadm-kubelet-client-bootstrap
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester:
    username: system:bootstrap:abcdef
    groups: ['system:bootstrappers', 'system:bootstrappers:kubeadm:default-node-token', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:kube-system:certificate-controller
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  want: {allowed: true}

- name: kubeadm-kubelet-client-renewal
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:kube-system:certificate-controller
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}

- name: kubeadm-kubelet-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    dnsNames: [worker-1]
    ipAddresses: [10.0.0.11]
    key: p256
  usages: [digital signature, server auth]
  approver:
    username: kubernetes-admin
    groups: ['kubeadm:cluster-admins', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}

- name: openshift-node-bootstrapper-client
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester:
    username: system:serviceaccount:openshift-machine-config-operator:node-bootstrapper
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-machine-config-operator', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:openshift-cluster-machine-approver:machine-approver-sa
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-cluster-machine-approver', 'system:authenticated']
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-kubelet-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    dnsNames: [worker-1, worker-1.example.com]
    ipAddresses: [10.0.0.11]
    key: p256
  usages: [digital signature, server auth]
  approver:
    username: system:serviceaccount:openshift-cluster-machine-approver:machine-approver-sa
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-cluster-machine-approver', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, worker-1.example.com, 10.0.0.11]
  want: {allowed: true}

- name: openshift-ovn-node-bootstrap
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:ovn-node:worker-1
    organizations: ['system:ovn-nodes']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:openshift-network-node-identity:network-node-identity
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-network-node-identity', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 86400
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-ovn-node-renewal
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:ovn-node:worker-1
    groups: ['system:ovn-nodes', 'system:authenticated']
  request:
    commonName: system:ovn-node:worker-1
    organizations: ['system:ovn-nodes']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:openshift-network-node-identity:network-node-identity
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-network-node-identity', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 86400
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-multus-bootstrap
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:multus:worker-1
    organizations: ['system:multus']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:openshift-network-node-identity:network-node-identity
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-network-node-identity', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 86400
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-multus-renewal
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:multus:worker-1
    groups: ['system:multus', 'system:authenticated']
  request:
    commonName: system:multus:worker-1
    organizations: ['system:multus']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:serviceaccount:openshift-network-node-identity:network-node-identity
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-network-node-identity', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 86400
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-wicd-bootstrap
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:serviceaccount:openshift-windows-machine-config-operator:windows-instance-config-daemon
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-windows-machine-config-operator', 'system:authenticated']
  request:
    commonName: system:wicd-node:worker-1
    organizations: ['system:wicd-nodes']
    key: p256
  usages: [digital signature, client auth, key encipherment]
  approver:
    username: system:serviceaccount:openshift-windows-machine-config-operator:windows-machine-config-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-windows-machine-config-operator', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 3600
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-wicd-renewal
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:wicd-node:worker-1
    groups: ['system:wicd-nodes', 'system:authenticated']
  request:
    commonName: system:wicd-node:worker-1
    organizations: ['system:wicd-nodes']
    key: p256
  usages: [digital signature, client auth, key encipherment]
  approver:
    username: system:serviceaccount:openshift-windows-machine-config-operator:windows-machine-config-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-windows-machine-config-operator', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 3600
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-monitoring-metrics-client
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:serviceaccount:openshift-monitoring:cluster-monitoring-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-monitoring', 'system:authenticated']
  request: {commonName: 'system:serviceaccount:openshift-monitoring:prometheus-k8s', key: p256}
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:serviceaccount:openshift-infra:cluster-csr-approver-controller
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-infra', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: openshift-oauth-authenticator
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:serviceaccount:openshift-authentication-operator:authentication-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-authentication-operator', 'system:authenticated']
  request: {commonName: 'system:serviceaccount:openshift-oauth-apiserver:openshift-authenticator', key: p256}
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:serviceaccount:openshift-authentication-operator:authentication-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:openshift-authentication-operator', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [openshift]
  want: {allowed: true}

- name: hypershift-break-glass
  signer: hypershift.openshift.io/clusters-demo.customer-break-glass
  requester:
    username: alice@example.com
    groups: ['system:authenticated']
  request:
    commonName: system:customer-break-glass:alice
    organizations: ['system:masters']
    key: rsa2048
  usages: [client auth]
  approver:
    username: system:serviceaccount:clusters-demo:control-plane-pki-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:clusters-demo', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}

- name: gke-kubelet-client-tpm
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester:
    username: kubelet-bootstrap
    groups: ['system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    key: p256
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:gcp-controller-manager
    groups: ['system:authenticated']
  settings:
    profiles: [gke]
  want: {allowed: true}

- name: gke-kubelet-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    dnsNames: [worker-1, worker-1.c.example-project.internal, worker-1.us-central1-a.c.example-project.internal]
    ipAddresses: [10.0.0.11]
    key: p256
  usages: [digital signature, server auth]
  approver:
    username: system:gcp-controller-manager
    groups: ['system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, worker-1.c.example-project.internal, worker-1.us-central1-a.c.example-project.internal, 10.0.0.11]
  want: {allowed: true}

- name: gke-kubelet-client-legacy
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester:
    username: kubelet
    groups: ['system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    key: p256
  usages: [digital signature, client auth]
  approver:
    username: system:gcp-controller-manager
    groups: ['system:authenticated']
  settings:
    profiles: [gke]
  want: {allowed: true}

- name: eks-kubelet-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:ip-10-0-0-11.ec2.internal
    groups: ['system:bootstrappers', 'system:nodes', 'system:authenticated']
  request:
    commonName: system:node:ip-10-0-0-11.ec2.internal
    organizations: ['system:nodes']
    dnsNames: [ip-10-0-0-11.ec2.internal]
    ipAddresses: [10.0.0.11]
    key: p256
  usages: [digital signature, server auth]
  approver:
    username: eks:certificate-controller
    groups: ['system:authenticated']
  nodes:
  - name: ip-10-0-0-11.ec2.internal
    addresses: [ip-10-0-0-11.ec2.internal, 10.0.0.11]
  want: {allowed: true}

- name: k0s-kubelet-serving
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:worker-1
    groups: ['system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    dnsNames: [worker-1]
    ipAddresses: [10.0.0.11]
    key: p256
  usages: [digital signature, server auth]
  approver:
    username: kubernetes-admin
    groups: ['system:masters', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}

- name: gardener-gardenlet-bootstrap
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:bootstrap:abcdef
    groups: ['system:bootstrappers', 'system:authenticated']
  request:
    commonName: gardener.cloud:system:seed:seed-1
    organizations: ['gardener.cloud:system:seeds']
    key: p256
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:serviceaccount:kube-system:gardener-controller-manager
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}

- name: ocm-cluster-registration
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:serviceaccount:open-cluster-management:agent-registration-bootstrap
    groups: ['system:serviceaccounts', 'system:serviceaccounts:open-cluster-management', 'system:authenticated']
  request:
    commonName: system:open-cluster-management:cluster1:agent1
    organizations: ['system:open-cluster-management:cluster1', 'system:open-cluster-management:managed-clusters']
    key: p256
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:serviceaccount:open-cluster-management-hub:registration-controller-sa
    groups: ['system:serviceaccounts', 'system:serviceaccounts:open-cluster-management-hub', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [open-cluster-management]
  want: {allowed: true}

- name: ocm-addon-agent
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:open-cluster-management:cluster1:agent1
    groups: ['system:open-cluster-management:cluster1', 'system:open-cluster-management:managed-clusters', 'system:authenticated']
  request:
    commonName: system:open-cluster-management:cluster:cluster1:addon:example-addon:agent:example-addon
    organizations: ['system:open-cluster-management:cluster:cluster1:addon:example-addon', 'system:open-cluster-management:addon:example-addon']
    dnsNames: [example-addon.addon.open-cluster-management.io]
    key: p256
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:serviceaccount:open-cluster-management-hub:addon-manager-controller-sa
    groups: ['system:serviceaccounts', 'system:serviceaccounts:open-cluster-management-hub', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [open-cluster-management]
  want: {allowed: true}

- name: karmada-agent-register
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:bootstrap:abcdef
    groups: ['system:bootstrappers', 'system:bootstrappers:karmada:default-cluster-token', 'system:authenticated']
  request:
    commonName: system:karmada:agent:member1
    organizations: ['system:karmada:agents']
    key: rsa3072
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:admin
    groups: ['system:masters', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 31536000
  settings:
    profiles: [karmada]
  want: {allowed: true}

- name: openyurt-yurthub-client
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:bootstrap:abcdef
    groups: ['system:bootstrappers', 'system:bootstrappers:kubeadm:default-node-token', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['openyurt:yurthub', 'system:nodes']
    key: p256
  usages: [key encipherment, digital signature, client auth]
  approver:
    username: system:serviceaccount:kube-system:yurt-manager-csr-approver-controller
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [openyurt]
  want: {allowed: true}

- name: openyurt-yurthub-server
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:node:worker-1
    groups: ['openyurt:yurthub', 'system:nodes', 'system:authenticated']
  request:
    commonName: system:node:worker-1
    organizations: ['system:nodes']
    dnsNames: [kubernetes, kubernetes.default, kubernetes.default.svc, kubernetes.default.svc.cluster.local]
    ipAddresses: [10.96.0.1, 169.254.2.1, 127.0.0.1, 10.0.0.11]
    key: p256
  usages: [key encipherment, digital signature, server auth]
  approver:
    username: system:serviceaccount:kube-system:yurt-manager-csr-approver-controller
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [openyurt]
  want: {allowed: true}

- name: openyurt-tunnel-server
  signer: kubernetes.io/kubelet-serving
  requester:
    username: system:serviceaccount:kube-system:yurt-tunnel-server
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  request:
    commonName: system:node:tunnel-server
    organizations: ['system:nodes']
    dnsNames: [x-tunnel-server-svc, x-tunnel-server-svc.kube-system, x-tunnel-server-svc.kube-system.svc, x-tunnel-server-svc.kube-system.svc.cluster.local]
    ipAddresses: [10.96.0.20, 127.0.0.1, '::1']
    key: p256
  usages: [key encipherment, digital signature, server auth]
  approver:
    username: system:serviceaccount:kube-system:yurt-manager-csr-approver-controller
    groups: ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  settings:
    profiles: [openyurt]
  want: {allowed: true}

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

- name: istio-workload
  signer: clusterissuers.cert-manager.io/istio-system
  requester:
    username: system:serviceaccount:istio-system:istiod
    groups: ['system:serviceaccounts', 'system:serviceaccounts:istio-system', 'system:authenticated']
  request:
    uris: ['spiffe://cluster.local/ns/default/sa/web']
    key: rsa2048
  usages: [digital signature, key encipherment, server auth, client auth]
  approver:
    username: system:serviceaccount:istio-system:istiod
    groups: ['system:serviceaccounts', 'system:serviceaccounts:istio-system', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  expirationSeconds: 86400
  want: {allowed: true}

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

- name: liqo-peer-identity
  signer: kubernetes.io/kube-apiserver-client
  requester:
    username: system:serviceaccount:liqo:liqo-controller-manager
    groups: ['system:serviceaccounts', 'system:serviceaccounts:liqo', 'system:authenticated']
  request:
    commonName: consumer-1
    organizations: [liqo.io]
    key: ed25519
  usages: [digital signature, key encipherment, client auth]
  approver:
    username: system:serviceaccount:liqo:liqo-controller-manager
    groups: ['system:serviceaccounts', 'system:serviceaccounts:liqo', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}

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

- name: calico-key-cert-provisioner
  signer: tigera.io/operator-signer
  requester:
    username: system:serviceaccount:tigera-prometheus:prometheus
    groups: ['system:serviceaccounts', 'system:serviceaccounts:tigera-prometheus', 'system:authenticated']
  request:
    commonName: prometheus-http-api
    organizations: [Tigera]
    organizationalUnits: [Engineering]
    dnsNames: [prometheus-http-api, prometheus-http-api.tigera-prometheus, prometheus-http-api.tigera-prometheus.svc, prometheus-http-api.tigera-prometheus.svc.cluster.local]
    ipAddresses: [10.244.1.23]
    key: rsa2048
  usages: [server auth, client auth, digital signature, key agreement]
  approver:
    username: system:serviceaccount:tigera-operator:tigera-operator
    groups: ['system:serviceaccounts', 'system:serviceaccounts:tigera-operator', 'system:authenticated']
  nodes:
  - name: worker-1
    addresses: [worker-1, 10.0.0.11]
  want: {allowed: true}
