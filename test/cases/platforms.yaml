# What real platforms file, read from their source and documentation, not captured from live clusters.
# Namespaces of add-ons, and the approvers of managed platforms, vary or are unconfirmed. Outcomes are model-labelled.
# These need no profile. The requests that need one are in policies/profiles/cases.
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
