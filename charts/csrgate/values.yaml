image:
  # Required. Build and push the image from the repository's Dockerfile.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  # sha256:... If it is set, the tag is ignored.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

policy:
  # settings.yaml, as a map or as text:
  #   --set policy.settings.mode=warn
  #   --set-file policy.settings=policy/settings.yaml
  # With `mode: warn` the webhook also fails open.
  settings:
  # More settings by name, each a map or text. They are merged over `settings` in the
  # order of their names: maps merge, and lists add.
  #   --set-file policy.layers.eu-1=clusters/eu-1/settings.yaml
  layers: {}
  # Your own rules, as a map from file name to Rego. The chart adds `.rego` to a name that lacks it:
  #   --set-file policy.rules.own_name=policy/own_name.rego
  rules: {}
  # A ConfigMap in the release's namespace that you manage, in place of settings
  # and rules. The chart does not read it, so you may also have to set
  # webhook.failurePolicy and approver.servingCA.
  existingConfigMap: ""

certManager:
  # Judge the approvals of cert-manager's CertificateRequests too. This lets csrgate read them,
  # Namespaces and issuers, and create Events in every namespace.
  enabled: false

approver:
  # Approve pending CSRs for which the policy finds evidence.
  # While this is off, csrgate has no right to approve anything.
  enabled: false
  # The signers for which it may approve: NAME or DOMAIN/*. With certManager.enabled, these can be
  # issuers, such as clusterissuers.cert-manager.io/NAME or issuers.cert-manager.io/NAMESPACE.NAME.
  signers:
    - kubernetes.io/kube-apiserver-client-kubelet
    - kubernetes.io/kubelet-serving
  # {namespace, name} of the ConfigMap in the setting nodes.servingCA, so that the chart
  # can let csrgate read it. You need this only with policy.existingConfigMap.
  servingCA: {}

# The list of live certificates: kubectl get issuedcertificates. It stays when the release is uninstalled.
ledger:
  # Signers to record beside kubernetes.io/kube-apiserver-client: NAME or DOMAIN/*.
  signers: []
  # A full ledger records no more until a certificate expires. 0 turns the ledger off.
  maxEntries: 10000

machines:
  # A Secret with a kubeconfig for the management cluster that holds this cluster's Machines.
  kubeconfigSecret:
    name: ""
    key: kubeconfig

# The approvals that pass unjudged when no replica answers. At other times csrgate judges them as usual.
outage:
  # kube-controller-manager's approval of a node's renewal of its own client certificate,
  # and GKE's approval of a shielded node's client certificate.
  nodeRenewals: true
  # kube-controller-manager's approval of a joining node, for clusters that may lose every node.
  # In an outage, a bootstrap token can then take an existing node's identity.
  nodeBootstrap:
    enabled: false
    groups: ["system:bootstrappers"]
    users: []
  # The approvals of csrgate's own auto-approver, which has already checked the policy. This matters
  # only when the replicas run but the API server cannot call them, as on a new cluster.
  autoApprover: false
  # Every approval of a CertificateRequest. While this is off, cert-manager tries again after the outage.
  certificateRequests: false
  # The names under which kube-controller-manager approves.
  controllerManagers:
    - system:serviceaccount:kube-system:certificate-controller
    - system:kube-controller-manager
  # Every approval by these groups and users.
  approvers:
    groups: ["csrgate:outage"]
    users:
      # OpenShift's pod network cannot start without this approver.
      - system:serviceaccount:openshift-network-node-identity:network-node-identity

webhook:
  # false removes the webhook configuration, so that no approval is judged. The replicas keep running.
  enabled: true
  # Fail or Ignore. Default: Ignore where policy.settings says `mode: warn`, else Fail.
  failurePolicy: ""
  annotations: {}
  # Answer only callers with a client certificate from this CA.
  # First configure the API server to present one to webhooks.
  clientCertificate:
    # PEM: --set-file webhook.clientCertificate.ca=ca.crt
    ca: ""
    # Common names to accept. Default: any that the CA signed.
    names: []

# The webhook's serving certificate. By default cert-manager issues it from a CA of its own.
certificate:
  # Have Helm generate the certificate and its CA, so that cert-manager is not needed. Upgrades keep both.
  # If you turn this off later, cert-manager issues the certificate from the same CA.
  generate: false
  # Five years, so that a cluster that was shut down for months can start again.
  duration: 43800h
  # Default: when a third of the lifetime is left.
  renewBefore: ""
  # Your own issuer: {name, kind, group}.
  issuerRef: {}
  # Your own kubernetes.io/tls Secret, valid for <release>.<namespace>.svc.
  existingSecret: ""
  # The CA, in PEM, of your own issuer or Secret. Default: cert-manager injects the Secret's ca.crt.
  # With both existingSecret and caBundle, cert-manager is not needed.
  caBundle: ""

# Runs `csrgate status` in the cluster after each install and upgrade, and as `helm test`.
# It fails the release unless the API server reaches the webhook in time.
statusCheck:
  enabled: true
  timeout: 2m

replicas: 2

# For clusters whose API server cannot reach pods, or whose pod network needs approvals to start.
# Each replica then needs a node of its own, and the namespace must allow privileged pods.
hostNetwork: false

# The API server's URL, such as https://192.0.2.1:6443, for clusters that do not route Services yet.
# With hostNetwork, the pods then also use the node's DNS resolver. Default: the Service `kubernetes`.
apiServer: ""

# Default: {webhook: 9443, metrics: 8080, health: 8081}. Those ports are often taken on
# a node, so with hostNetwork the default is {webhook: 9843, metrics: 9880, health: 9881}.
ports: {}

resources:
  requests:
    cpu: 50m
    memory: 100Mi
  limits:
    memory: 384Mi

priorityClassName: system-cluster-critical
# Creates the ResourceQuota that GKE requires for a system priority class. It is harmless elsewhere.
priorityQuota: true
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
# Default: spread over nodes where there are several.
topologySpreadConstraints: []
# csrgate must be able to run on nodes with these taints, because other nodes may be waiting for an approval.
# On AKS Automatic, which denies the last toleration, `helm install` leaves it out.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
  - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
  - {key: CriticalAddonsOnly, operator: Exists}
# Default: start a new replica before an old one stops. With hostNetwork and
# several replicas: replace one at a time, since the new one needs the old one's ports.
strategy: {}

# There is no runAsUser, because the image sets a user and OpenShift assigns its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podDisruptionBudget:
  enabled: true

# Limits who can reach csrgate. Egress stays open, for the API server, kubelets and DNS.
networkPolicy:
  enabled: false
  # NetworkPolicy peers. An empty list allows all. The API server is seldom a pod, so use an ipBlock for it.
  webhookFrom: []
  # `csrgate status` reads metrics through the API server, so list that here too.
  metricsFrom: []

monitoring:
  # These two need the Prometheus Operator, and the labels that your Prometheus selects them by.
  serviceMonitor:
    enabled: false
    labels: {}
    # Default: Prometheus's own.
    interval: ""
  prometheusRule:
    enabled: false
    labels: {}
    # Each alert links to its section of this page.
    runbookURL: https://github.com/csrgate/csrgate/blob/main/docs/operators/runbook.md
    # Names of alerts to leave out.
    disabled: []
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
    annotations: {}

# Replaces the release's name in the names of all objects.
fullnameOverride: ""
commonLabels: {}
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}
extraArgs: []
extraEnv: []
