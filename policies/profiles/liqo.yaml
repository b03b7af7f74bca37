description: Liqo's virtual kubelets, in namespaces that start with liqo-tenant-.
givesUp: >-
  A service account in a tenant namespace may get a serving certificate for the node of its own name, be that a real
  one, with any address that is neither another node's nor reserved. Whoever can create such a namespace can do so too.
exceptions:
  - name: virtual-kubelet
    reason: a pod serves the virtual node, at the pod's own address
    match:
      signer: kubernetes.io/kubelet-serving
      requester:
        users:
          - "system:serviceaccount:liqo-tenant-{tenant}:{node}"
          - "system:serviceaccount:liqo-tenant-{tenant}:vk-{node}"
      commonName: "system:node:{node}"
      organizations: ["system:nodes"]
    waive: [node-requester, node-known, node-listed, serving-addresses]
