description: OpenYurt's YurtHub and tunnel server, in kube-system.
givesUp: >-
  Any bootstrap token may get any node's identity through the client signer, where node-takeover does not apply. Any node may
  join the group openyurt:yurthub and any tenant's, and then serve the API server's names, 10.96.0.1 and loopback. The tunnel
  server may serve its own Services' names, loopback and any other address in 10.96.0.0/12.
exceptions:
  - name: yurthub-client
    reason: YurtHub takes its node's identity, with a group of its own
    match:
      signer: kubernetes.io/kube-apiserver-client
      requester: {users: ["system:bootstrap:{token}", "system:node:{node}"]}
      commonName: "system:node:{node}"
      organizations: ["openyurt:yurthub", "openyurt:tenant:{tenant}", "system:nodes"]
    waive: [reserved-identity]
  - name: yurthub-server
    reason: YurtHub stands in for the API server towards the pods of its node
    match:
      signer: kubernetes.io/kubelet-serving
      requester: {groups: ["openyurt:yurthub"]}
      commonName: "system:node:{node}"
      organizations: ["system:nodes"]
    addresses:
      - kubernetes
      - kubernetes.default
      - kubernetes.default.svc
      - kubernetes.default.svc.cluster.local
      - 10.96.0.1
      - 127.0.0.1
      - 169.254.2.1
      - "::1"
      - "fd00::2:1"
  - name: tunnel-server
    reason: the tunnel server gets its serving certificate as a node that does not exist
    match:
      signer: kubernetes.io/kubelet-serving
      requester: {users: ["system:serviceaccount:kube-system:yurt-tunnel-server"]}
      commonName: "system:node:tunnel-server"
      organizations: ["system:nodes"]
    waive: [node-subject, node-requester, node-known, node-listed] # node-subject, as the name fits no namePattern.
    addresses:
      - x-tunnel-server-svc
      - x-tunnel-server-svc.kube-system
      - x-tunnel-server-svc.kube-system.svc
      - x-tunnel-server-svc.kube-system.svc.cluster.local
      - x-tunnel-server-internal-svc
      - x-tunnel-server-internal-svc.kube-system
      - x-tunnel-server-internal-svc.kube-system.svc
      - x-tunnel-server-internal-svc.kube-system.svc.cluster.local
      # 10.96.0.0/12 without the API server's 10.96.0.1.
      - 10.96.0.2/31
      - 10.96.0.4/30
      - 10.96.0.8/29
      - 10.96.0.16/28
      - 10.96.0.32/27
      - 10.96.0.64/26
      - 10.96.0.128/25
      - 10.96.1.0/24
      - 10.96.2.0/23
      - 10.96.4.0/22
      - 10.96.8.0/21
      - 10.96.16.0/20
      - 10.96.32.0/19
      - 10.96.64.0/18
      - 10.96.128.0/17
      - 10.97.0.0/16
      - 10.98.0.0/15
      - 10.100.0.0/14
      - 10.104.0.0/13
      - 127.0.0.1
      - "::1"
