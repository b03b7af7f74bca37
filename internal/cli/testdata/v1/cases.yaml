cases:
  - name: a node in the inventory is approvable
    signer: kubernetes.io/kubelet-serving
    requester: {username: "system:node:worker-1", groups: ["system:nodes"]}
    request: {commonName: "system:node:worker-1", organizations: ["system:nodes"], dnsNames: [worker-1.example.com], ipAddresses: [10.0.0.11]}
    usages: [digital signature, server auth]
    nodes:
      - {name: worker-1, addresses: [10.0.0.11], ready: true, since: 5m, labels: {zone: a}}
    want: {allowed: true, approvable: true}
  - name: a node asks for a Service's address
    signer: kubernetes.io/kubelet-serving
    requester: {username: "system:node:worker-2", groups: ["system:nodes"]}
    request: {commonName: "system:node:worker-2", organizations: ["system:nodes"], ipAddresses: [10.0.0.200]}
    usages: [digital signature, server auth]
    nodes:
      - {name: worker-2, addresses: [10.0.0.200]}
    objects:
      - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {clusterIP: 10.0.0.200}}
    want: {allowed: false, rules: [reserved-address]}
  - name: the mesh gets a CA while its exception lasts
    now: 2027-01-01T12:00:00Z
    signer: mesh.example.com/root
    requester: {username: "system:serviceaccount:blue:ca"}
    approver: {username: carol, groups: [security]}
    request: {commonName: [blue CA], isCA: true, key: p384}
    usages: [cert sign]
    want: {allowed: true}
  - name: a weak key only warns
    signer: example.com/people
    requester: {username: bob, extra: {scopes: [all]}}
    request: {commonName: bob, organizationalUnits: [sales], uris: ["https://example.com/bob"], emailAddresses: [bob@example.com], key: p224}
    usages: [digital signature, client auth]
    expirationSeconds: 3600
    labels: {team: blue}
    annotations: {ticket: "42"}
    admin: false
    want: {allowed: true, rules: [key-strength]}
  - name: an administrator is refused
    settings: {rules: {self-approval: off}}
    signer: kubernetes.io/kube-apiserver-client
    requester: {username: alice}
    request: {commonName: alice}
    usages: [digital signature, client auth]
    admin: true
    want: {allowed: false, rules: [admin-identity]}
