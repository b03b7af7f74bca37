# Records, exceptions with addresses, and signers by like and by prefix, at their edges. Outcomes are model-labelled.
cases:
- &join
  name: a new OpenShift Machine vouches for a join
  now: 2027-06-01T12:00:00Z
  signer: kubernetes.io/kube-apiserver-client-kubelet
  requester: {username: "system:bootstrap:abcdef", groups: ["system:bootstrappers"]}
  request: &subject {commonName: "system:node:worker-1", organizations: ["system:nodes"]}
  usages: [digital signature, client auth]
  settings: &listed
    rules: {node-listed: enforce}
    nodes: {clusterAPI: {namespace: fleet, clusterName: this}}
  objects:
  - &openshift
    apiVersion: machine.openshift.io/v1beta1
    kind: Machine
    metadata: &new {name: m-1, namespace: openshift-machine-api, creationTimestamp: "2027-06-01T10:00:01Z"}
    status: &unlinked
      addresses: [{type: InternalDNS, address: Worker-1.}, {type: InternalIP, address: 10.0.0.11}]
  want: &vouched {allowed: true, approvable: true}

- <<: *join
  name: a Machine of two hours is a record, but expects no join
  objects: [{<<: *openshift, metadata: {<<: *new, creationTimestamp: "2027-06-01T10:00:00Z"}}]
  want: &attended {allowed: true, approvable: false}

- <<: *join
  name: a linked Machine expects no second join
  objects: [{<<: *openshift, status: &linked {<<: *unlinked, nodeRef: {name: worker-1}}}]
  want: *attended

- <<: *join
  name: a Machine does not vouch for a rejoin
  nodes: [{name: worker-1, ready: false}]
  want: *attended

- <<: *join
  name: a Machine that is linked to another Node is no record of this one
  objects: [{<<: *openshift, status: {<<: *unlinked, nodeRef: {name: worker-2}}}]
  want: &unlisted {allowed: false, rules: [node-listed]}

- <<: *join
  name: a Machine is not matched by its IP
  request: {<<: *subject, commonName: "system:node:10.0.0.11"}
  want: *unlisted

- <<: *join
  name: a failed OpenShift Machine is no record
  objects: [{<<: *openshift, status: {<<: *unlinked, phase: Failed}}]
  want: *unlisted

- <<: *join
  name: a Machine that is being deleted is no record
  objects: [{<<: *openshift, metadata: {<<: *new, deletionTimestamp: "2027-06-01T11:00:00Z"}}]
  want: *unlisted

- <<: *join
  name: an OpenShift Machine in a tenant's namespace is no record
  objects: [{<<: *openshift, metadata: {<<: *new, namespace: tenant}}]
  want: *unlisted

- <<: *join
  name: a new Cluster API v1beta1 Machine vouches for a join
  objects:
  - &v1beta1
    apiVersion: cluster.x-k8s.io/v1beta1
    kind: Machine
    metadata: &fleet {<<: *new, namespace: fleet}
    spec: {clusterName: this}
    status: &named {addresses: [{type: Hostname, address: worker-1}]}

- <<: *join
  name: a new Cluster API v1beta2 Machine vouches for a join
  objects: [&v1beta2 {<<: *v1beta1, apiVersion: cluster.x-k8s.io/v1beta2}]

- <<: *join
  name: an old Cluster API Machine expects no join
  objects: [{<<: *v1beta2, metadata: {<<: *fleet, creationTimestamp: "2027-01-01T00:00:00Z"}}]
  want: *attended

- <<: *join
  name: a failed v1beta1 Machine is no record
  objects: [{<<: *v1beta1, status: {<<: *named, failureReason: CreateError}}]
  want: *unlisted

- <<: *join
  name: a failed v1beta2 Machine is no record
  objects: [{<<: *v1beta2, status: {<<: *named, deprecated: {v1beta1: {failureReason: CreateError}}}}]
  want: *unlisted

- <<: *join
  name: a deleting Cluster API Machine is no record
  objects: [{<<: *v1beta2, status: {<<: *named, phase: Deleting}}]
  want: *unlisted

- <<: *join
  name: a Machine of another cluster in the same namespace is no record
  objects: [{<<: *v1beta2, spec: {clusterName: other}}]
  want: *unlisted

- <<: *join
  name: without nodes.clusterAPI no Cluster API Machine is a record
  settings: {rules: {node-listed: enforce}}
  objects: [*v1beta2]
  want: *unlisted

- &serving
  name: a Machine vouches for an IP that the Node has not reported yet
  signer: kubernetes.io/kubelet-serving
  requester: {username: "system:node:worker-1", groups: ["system:nodes"]}
  request: &addresses {<<: *subject, dnsNames: [worker-1], ipAddresses: [10.0.0.11]}
  usages: [digital signature, server auth]
  nodes: [{name: worker-1}]
  objects: [{<<: *openshift, status: *linked}]
  want: *vouched

- <<: *serving
  name: a Machine does not outweigh another Node's claim
  nodes: &rivals [{name: worker-1}, {name: worker-2, addresses: [10.0.0.11]}]
  want: &conflict {allowed: false, rules: [address-conflict]}

- <<: *serving
  name: the inventory does
  nodes: *rivals
  settings: {nodes: {inventory: [{name: worker-1, addresses: [10.0.0.11]}]}}

- <<: *serving
  name: another node's entry holds an address even before that node exists
  settings: {nodes: {inventory: [{name: worker-2, addresses: ["::ffff:10.0.0.11"]}]}}
  want: *conflict

- <<: *serving
  name: an address is no less another's for being sent as a DNS name
  nodes: *rivals
  request: {<<: *subject, dnsNames: [10.0.0.11.]}
  want: *conflict

- <<: *serving
  name: a Ready Node's claim is found behind many that are not
  nodes:
  - {name: worker-1}
  - &down {name: a, ready: false, addresses: [10.0.0.11]}
  - {<<: *down, name: b}
  - {<<: *down, name: c}
  - {<<: *down, name: d}
  - {<<: *down, name: z, ready: true}
  want: *conflict

- <<: *serving
  name: a record does not vouch for a URI, even where node-subject is off
  settings: {rules: {node-subject: off}}
  request: {<<: *addresses, uris: ["spiffe://cluster.local/ns/kube-system/sa/admin"]}
  want: *attended

- <<: *serving
  name: the declared ranges vouch for a node without a record
  settings: {nodes: {addressRanges: [10.0.0.0/24], namePattern: 'worker-\d+'}}
  nodes: [{name: worker-1, addresses: [10.0.0.11]}]
  objects: []

- &excepted
  <<: *serving
  name: an exception lists addresses, which then pass but are no evidence
  settings:
    exceptions:
    - name: local-proxy
      reason: each node runs a proxy
      match: {requester: {users: ["system:node:{node}"]}}
      addresses: [169.254.0.0/16, localhost, "{node}.proxy.svc"]
  request: {<<: *subject, dnsNames: [LocalHost, worker-1.proxy.svc], ipAddresses: [10.0.0.11, 169.254.2.1]}
  want: *attended

- <<: *excepted
  name: the addresses that it does not list are still judged
  request: {<<: *subject, dnsNames: [localhost, worker-2.proxy.svc]}
  want: {allowed: false, rules: [reserved-address, serving-addresses]}

- <<: *excepted
  name: listing addresses does not let one node ask for another
  requester: {username: "system:node:worker-2", groups: ["system:nodes"]}
  request: {<<: *subject, dnsNames: [localhost]}
  want: {allowed: false, rules: [node-requester]}

- <<: *serving
  name: a signer like the serving signer meets its evidence
  signer: example.com/nodes
  settings: &like {signers: {example.com/*: {like: kubernetes.io/kubelet-serving, maxDuration: 1h}}}

- <<: *serving
  name: and its rules
  signer: example.com/nodes
  settings: *like
  nodes: *rivals
  want: *conflict

- <<: *join
  name: a signer like the node client signer cannot be used for a takeover
  signer: example.com/nodes
  settings: {signers: {example.com/nodes: {like: kubernetes.io/kube-apiserver-client-kubelet}}}
  nodes: [{name: worker-1}]
  want: {allowed: false, rules: [node-takeover]}

- &issuer
  name: a signer's own limit wins over that of its prefix
  signer: issuers.cert-manager.io/team.ca
  requester: {username: bob}
  request: {commonName: bob}
  usages: [server auth]
  annotations: {experimental.cert-manager.io/request-duration: 48h}
  settings:
    rules: {signer-known: enforce}
    signers:
      issuers.cert-manager.io/*: {maxDuration: 24h, approvers: {users: [alice]}}
      issuers.cert-manager.io/team.ca: {maxDuration: 48h}
  want: {allowed: true}

- <<: *issuer
  name: it keeps the approvers of its prefix
  approver: {username: bob}
  want: {allowed: false, rules: [approver-allowed]}

- <<: *issuer
  name: the prefix limits the other signers
  signer: issuers.cert-manager.io/other.ca
  want: &too-long {allowed: false, rules: [max-duration]}

- <<: *issuer
  name: a duration of zero, which an issuer may read as its default, is not under the limit
  annotations: {experimental.cert-manager.io/request-duration: 0s}
  want: *too-long

- <<: *issuer
  name: a prefix matches only at the start
  signer: clusterissuers.cert-manager.io/team.ca
  want: {allowed: false, rules: [signer-known]}

- &client
  name: a name that RBAC has made an administrator
  signer: kubernetes.io/kube-apiserver-client
  requester: {username: bob}
  request: {commonName: carol}
  usages: [client auth]
  admin: true
  want: {allowed: false, rules: [admin-identity]}

- <<: *client
  name: waiving reserved-identity does not waive admin-identity
  request: {commonName: "system:mine"}
  settings:
    exceptions: [{name: mine, reason: a component of ours, match: {commonName: "system:mine", organizations: []}, waive: [reserved-identity]}]

- <<: *client
  name: a space before a reserved group hides nothing
  request: {commonName: bob, organizations: [" system:masters"]}
  admin: false
  want: {allowed: false, rules: [reserved-identity]}
