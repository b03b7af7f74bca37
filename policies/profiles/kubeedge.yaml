description: KubeEdge's MetaServer, with cloudcore in the namespace kubeedge and the default addresses.
givesUp: >-
  cloudcore may get a serving certificate for any existing Node's own addresses, and for 127.0.0.1 and 169.254.30.10. With
  impersonation on, an edge node may get those two addresses when cloudcore approves.
exceptions:
  - name: metaserver
    reason: cloudcore asks on behalf of an edge node's local API proxy
    match:
      signer: kubernetes.io/kubelet-serving
      requester: &cloudcore {users: ["system:serviceaccount:kubeedge:cloudcore"]}
      commonName: "system:node:{node}"
      organizations: ["system:nodes"]
    waive: [node-requester, self-approval]
    addresses: &local [127.0.0.1, 169.254.30.10]
  - name: metaserver-impersonated
    reason: cloudcore asks as an edge node, for its local API proxy
    match:
      signer: kubernetes.io/kubelet-serving
      requester: {users: ["system:node:{node}"]}
      approver: *cloudcore
      commonName: "system:node:{node}"
      organizations: ["system:nodes"]
    addresses: *local
