# Every key of the first release. Later ones must go on reading this folder as it is: add a new one instead of editing it.
mode: enforce
profiles: [openshift]
detectPlatform: false
rules: {self-approval: enforce, key-strength: warn, signer-known: off}
nodes:
  bootstrappers: {groups: ["system:bootstrappers"], users: [installer]}
  rejoin: never
  namePattern: worker-[0-9]+
  addressRanges: [10.0.0.0/24]
  domains: [example.com]
  sharedAddresses: [10.0.0.250]
  inventory:
    - {name: worker-1, addresses: [10.0.0.11, worker-1.example.com]}
  clusterAPI: {namespace: clusters, clusterName: production}
  servingCA: {namespace: kube-system, name: serving-ca, key: ca.crt}
reservedNames: [api.example.com]
signers:
  example.com/*:
    maxDuration: 720h
    approvers: {users: [alice], groups: [security]}
    like: kubernetes.io/kube-apiserver-client
exceptions:
  - name: mesh
    reason: the mesh runs an intermediate CA
    expires: 2027-06-01
    match:
      signer: mesh.example.com/*
      requester: {users: ["system:serviceaccount:{team}:ca"], groups: []}
      approver: {groups: [security]}
      commonName: "{team} CA"
      organizations: []
    waive: [no-ca]
    addresses: [10.1.0.0/16]
custom: {team: blue}
