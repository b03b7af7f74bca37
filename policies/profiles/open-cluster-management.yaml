description: An Open Cluster Management hub, with add-ons that keep the default subject.
givesUp: >-
  The registration bootstrap account or token may get the identity of any managed cluster. A managed cluster may renew its
  own, and get those of its own add-ons.
exceptions:
  - name: register
    reason: a managed cluster's agent registers with the hub
    match:
      signer: kubernetes.io/kube-apiserver-client
      requester:
        users:
          - "system:serviceaccount:open-cluster-management:agent-registration-bootstrap"
          - "system:open-cluster-management:{cluster}:{agent}"
        groups: ["system:bootstrappers:managedcluster"]
      commonName: "system:open-cluster-management:{cluster}:{agent}"
      organizations: ["system:open-cluster-management:{cluster}", "system:open-cluster-management:managed-clusters"]
    waive: [reserved-identity]
  - name: add-on
    reason: a managed cluster's agent asks on behalf of one of its add-ons
    match:
      signer: kubernetes.io/kube-apiserver-client
      requester: {users: ["system:open-cluster-management:{cluster}:{agent}"]}
      commonName: "system:open-cluster-management:cluster:{cluster}:addon:{addon}:agent:{addonAgent}"
      organizations:
        - "system:open-cluster-management:cluster:{cluster}:addon:{addon}"
        - "system:open-cluster-management:addon:{addon}"
        - "system:authenticated"
    waive: [reserved-identity]
