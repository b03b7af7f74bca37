description: Google Kubernetes Engine, with shielded or legacy nodes.
givesUp: The users kubelet-bootstrap and kubelet, which all nodes share, may join nodes.
nodes:
  bootstrappers:
    users: [kubelet-bootstrap, kubelet]
