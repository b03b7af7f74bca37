# What each profile still refuses its own platform's requesters. Outcomes are model-labelled.
cases:
- &client
  name: openshift gives a node no other node's OVN identity
  settings: {profiles: [gke, karmada, kubeedge, liqo, minio, open-cluster-management, openshift, openyurt]}
  signer: kubernetes.io/kube-apiserver-client
  requester: &worker {username: "system:node:worker-1", groups: ["system:nodes"]}
  request: {commonName: "system:ovn-node:worker-2", organizations: ["system:ovn-nodes"]}
  usages: [digital signature, client auth]
  want: {allowed: false, rules: [reserved-identity]}

- <<: *client
  name: openshift lets no other group ride with an OVN identity
  request: {commonName: "system:ovn-node:worker-1", organizations: ["system:ovn-nodes", "system:masters"]}

- <<: *client
  name: openshift gives the monitoring operator no other service account
  requester: {username: "system:serviceaccount:openshift-monitoring:cluster-monitoring-operator"}
  request: {commonName: "system:serviceaccount:kube-system:default"}

- <<: *client
  name: karmada gives an agent no other agent's identity
  requester: {username: "system:karmada:agent:member1", groups: ["system:karmada:agents"]}
  request: {commonName: "system:karmada:agent:member2", organizations: ["system:karmada:agents"]}

- <<: *client
  name: karmada gives a node's bootstrap token no agent's identity
  requester: {username: "system:bootstrap:abcdef", groups: ["system:bootstrappers"]}
  request: {commonName: "system:karmada:agent:member1", organizations: ["system:karmada:agents"]}

- <<: *client
  name: open-cluster-management gives a cluster no other cluster's group
  requester: &cluster1 {username: "system:open-cluster-management:cluster1:agent1"}
  request: {commonName: "system:open-cluster-management:cluster1:agent1", organizations: ["system:open-cluster-management:cluster2"]}

- <<: *client
  name: open-cluster-management gives a cluster no other cluster's add-on
  requester: *cluster1
  request: {commonName: "system:open-cluster-management:cluster:cluster2:addon:a:agent:a"}

- <<: *client
  name: openyurt gives a node no other node's identity
  request: {commonName: "system:node:worker-2", organizations: ["openyurt:yurthub", "system:nodes"]}

- <<: *client
  name: gke gives the shared user no Node that is Ready
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester: {username: kubelet-bootstrap}
  request: {commonName: "system:node:worker-1", organizations: &nodes ["system:nodes"]}
  nodes: &workers [{name: worker-1, addresses: [10.0.0.11]}, {name: worker-2, addresses: [10.0.0.12]}]
  want: {allowed: false, rules: [node-takeover]}

- &serving
  <<: *client
  name: openyurt gives a node outside its group none of the API server's names
  signer: kubernetes.io/kubelet-serving
  request: {commonName: "system:node:worker-1", organizations: *nodes, dnsNames: [kubernetes.default.svc]}
  usages: [digital signature, server auth]
  nodes: *workers
  want: {allowed: false, rules: [reserved-address]}

- <<: *serving
  name: openyurt gives the tunnel server not the API server's Service address
  requester: &tunnel {username: "system:serviceaccount:kube-system:yurt-tunnel-server"}
  request: {commonName: "system:node:tunnel-server", organizations: *nodes, ipAddresses: [10.96.0.1]}
  want: {allowed: false, rules: [serving-addresses]}

- <<: *serving
  name: openyurt's tunnel server need not fit namePattern
  settings: {profiles: [openyurt], nodes: {namePattern: "worker-[0-9]+"}}
  requester: *tunnel
  request: {commonName: "system:node:tunnel-server", organizations: *nodes, ipAddresses: [10.96.0.20]}
  want: {allowed: true}

- <<: *serving
  name: openyurt's tunnel server gets its host's address by an exception beside the profile's
  settings:
    profiles: [openyurt]
    exceptions:
    - name: tunnel-host
      reason: the tunnel server runs on the host network of worker-1
      match: {requester: {users: ["system:serviceaccount:kube-system:yurt-tunnel-server"]}, commonName: "system:node:tunnel-server"}
      addresses: [10.0.0.11]
  requester: *tunnel
  request: {commonName: "system:node:tunnel-server", organizations: *nodes, ipAddresses: [10.96.0.20, 10.0.0.11]}
  want: {allowed: true}

- <<: *serving
  name: kubeedge gives a node no loopback address unless cloudcore approves
  request: {commonName: "system:node:worker-1", organizations: *nodes, ipAddresses: [127.0.0.1]}

- <<: *serving
  name: kubeedge gives cloudcore no other node's address
  requester: {username: "system:serviceaccount:kubeedge:cloudcore"}
  request: {commonName: "system:node:worker-1", organizations: *nodes, ipAddresses: [127.0.0.1, 10.0.0.12]}
  want: {allowed: false, rules: [address-conflict]}

- <<: *serving
  name: minio gives a tenant no name in another namespace
  requester: &minio {username: "system:serviceaccount:minio-operator:minio-operator"}
  request: {commonName: "system:node:*.a-hl.tenant-1.svc.cluster.local", organizations: *nodes, dnsNames: [kubernetes.default.svc.cluster.local]}

- <<: *serving
  name: minio gives the operator no node's certificate
  requester: *minio
  request: {commonName: "system:node:worker-1", organizations: *nodes, ipAddresses: [10.0.0.11]}
  want: {allowed: false, rules: [node-requester]}

- <<: *serving
  name: liqo gives a virtual kubelet no other node's address
  requester: &liqo {username: "system:serviceaccount:liqo-tenant-provider-1:provider-1"}
  request: {commonName: "system:node:provider-1", organizations: *nodes, ipAddresses: [10.0.0.11]}
  want: {allowed: false, rules: [address-conflict]}

- <<: *serving
  name: liqo gives a virtual kubelet no other node's name
  requester: *liqo
  request: {commonName: "system:node:worker-1", organizations: *nodes, ipAddresses: [10.244.1.23]}
  want: {allowed: false, rules: [node-requester]}
