description: A Karmada API server with pull-mode member clusters.
givesUp: Karmada's bootstrap tokens may get the identity of any member's agent. An agent may renew its own.
exceptions:
  - name: agent
    reason: a member cluster's agent registers, or renews its identity
    match:
      signer: kubernetes.io/kube-apiserver-client
      requester:
        users: ["system:karmada:agent:{cluster}"]
        groups: ["system:bootstrappers:karmada:default-cluster-token"]
      commonName: "system:karmada:agent:{cluster}"
      organizations: ["system:karmada:agents"]
    waive: [reserved-identity]
