# Code generated from charts/csrgate by "go generate ./config". DO NOT EDIT.
---
# Source: csrgate/templates/priority-quota.yaml
apiVersion: v1
kind: ResourceQuota
metadata:
  name: csrgate-priority
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  hard:
    pods: 1k
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
---
# Source: csrgate/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: csrgate
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  # A replica that cannot get ready must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: csrgate
      app.kubernetes.io/instance: "csrgate"
      app.kubernetes.io/component: webhook
---
# Source: csrgate/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: csrgate
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
---
# Source: csrgate/templates/policy.yaml
apiVersion: v1
kind: ConfigMap
data:
  settings.yaml: |
    {}
metadata:
  name: csrgate-policy
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
    csrgate.io/version: 0.1.0
---
# Source: csrgate/templates/ledger.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: issuedcertificates.csrgate.io
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  # Deleting the CRD would delete the ledger.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: csrgate.io
  scope: Cluster
  names: {kind: IssuedCertificate, listKind: IssuedCertificateList, plural: issuedcertificates, singular: issuedcertificate}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Subject, type: string, jsonPath: .spec.subject}
        - {name: Requester, type: string, jsonPath: .spec.requester}
        - {name: Approver, type: string, jsonPath: .status.approver}
        # Not of the type date, which kubectl shows as an age.
        - {name: Expires, type: string, jsonPath: .spec.notAfter}
        - {name: Signer, type: string, jsonPath: .spec.signer, priority: 1}
        - {name: CSR, type: string, jsonPath: .spec.csr, priority: 1}
        - {name: Serial, type: string, jsonPath: .spec.serial, priority: 1}
        - {name: Policy, type: string, jsonPath: .status.policy, priority: 1}
      schema:
        openAPIV3Schema:
          description: A live certificate that csrgate saw on a CertificateSigningRequest. It is named after the CSR's uid, and deleted when it expires.
          type: object
          required: [spec]
          properties:
            spec:
              description: The certificate and its CSR. Long names are cut, and control codes are escaped.
              type: object
              # An older CRD then keeps the fields that a newer csrgate writes.
              x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: the record of a certificate cannot be changed}
              required: [notAfter]
              properties:
                csr: {type: string, description: The name of the CSR.}
                uid: {type: string, description: The uid of the CSR.}
                signer: {type: string, description: The CSR's signerName.}
                requester: {type: string, description: The user who filed the CSR.}
                approved: {type: string, format: date-time, description: The time on the condition Approved. Absent if the CSR was signed without one.}
                subject: {type: string, description: The certificate's subject.}
                commonName: {type: string, description: The user that the API server sees.}
                organizations: {type: array, items: {type: string}, description: The groups that the API server sees.}
                names: {type: array, items: {type: string}, description: The first 16 SANs.}
                moreNames: {type: integer, description: The number of other SANs.}
                isCA: {type: boolean, description: Whether it is the certificate of a CA.}
                serial: {type: string, description: The serial number in hexadecimal.}
                sha256: {type: string, description: The digest of the certificate's DER as it was issued.}
                keySHA256: {type: string, description: The digest of its SubjectPublicKeyInfo.}
                notBefore: {type: string, format: date-time, description: The start of its validity.}
                notAfter: {type: string, format: date-time, description: The end of its validity.}
                request: {type: string, format: byte, description: The CSR as JSON. A later policy judges it again from this.}
            status:
              description: What the replicas that judged the approval have added.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                approver: {type: string, description: The approver's name alone if it is a fact. Otherwise it starts with the doubt in parentheses.}
                policy: {type: string, description: The hash of the policy that allowed the approval.}
                attempts:
                  description: The reviews of an approval that csrgate allowed.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      time: {type: string, format: date-time, description: When the review arrived.}
                      approver: {type: string, description: The user that the review named.}
                      policy: {type: string, description: The hash of the policy that allowed it.}
                      rules: {type: array, items: {type: string}, description: The rules that warned or were waived.}
                      caller: {type: string, description: The IP that sent the review.}
                      callerVerified: {type: boolean, description: Whether the caller proved with a client certificate to be the API server.}
---
# Source: csrgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  name: csrgate
rules:
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [machine.openshift.io, cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch]
  # To notice a Machine API that is installed later.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [machines.machine.openshift.io, machines.cluster.x-k8s.io]
    verbs: [list, watch]
  # To know the addresses that no node may serve.
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # To know what a requested identity may do.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles, rolebindings, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To know who is revoked.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies]
    resourceNames: [csrgate-revocations]
    verbs: [list, watch]
  # The ledger.
  - apiGroups: [csrgate.io]
    resources: [issuedcertificates]
    verbs: [get, list, watch, create, patch, delete]
---
# Source: csrgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  name: csrgate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: csrgate
subjects:
  - kind: ServiceAccount
    name: csrgate
    namespace: "csrgate"
---
# Source: csrgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  name: csrgate
  namespace: csrgate
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["csrgate-policy"]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [csrgate]
    verbs: [get, update]
---
# Source: csrgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  name: csrgate-default
  namespace: default
rules:
  # Events on CSRs belong in this namespace.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To know the API server's addresses.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
# Source: csrgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  name: csrgate
  namespace: csrgate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: csrgate
subjects:
  - kind: ServiceAccount
    name: csrgate
    namespace: "csrgate"
---
# Source: csrgate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
  name: csrgate-default
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: csrgate-default
subjects:
  - kind: ServiceAccount
    name: csrgate
    namespace: "csrgate"
---
# Source: csrgate/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: csrgate
  namespace: "csrgate"
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/instance: "csrgate"
    app.kubernetes.io/component: webhook
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
---
# Source: csrgate/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: csrgate
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/instance: csrgate
      app.kubernetes.io/name: csrgate
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/instance: csrgate
        app.kubernetes.io/name: csrgate
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: csrgate
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      - effect: NoSchedule
        key: node.kubernetes.io/not-ready
        operator: Exists
      - effect: NoSchedule
        key: node.cloudprovider.kubernetes.io/uninitialized
        operator: Exists
      - key: CriticalAddonsOnly
        operator: Exists
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          # Counts only the new replicas in a rollout, or they could end up together.
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: webhook
              app.kubernetes.io/instance: csrgate
              app.kubernetes.io/name: csrgate
      containers:
        - name: csrgate
          image: "registry.invalid/csrgate:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --namespace=csrgate
            - --policy-configmap=csrgate-policy
            - --listen=:9443
            - --metrics-listen=:8080
            - --health-listen=:8081
            - --cert-dir=/etc/csrgate/tls
            - --shutdown-delay=5s
            - --ledger-max-entries=10000
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: GOMEMLIMIT
              value: "144MiB"
          ports:
            - {name: health, containerPort: 8081, protocol: TCP}
            - {name: metrics, containerPort: 8080, protocol: TCP}
            - {name: webhook, containerPort: 9443, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
          # Slow to restart a replica, because a new one cannot get ready while the API server is down or the policy is broken.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 384Mi
            requests:
              cpu: 50m
              memory: 100Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tls, mountPath: /etc/csrgate/tls, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: "csrgate-tls"
---
# Source: csrgate/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: csrgate
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
    csrgate.io/webhook: "true"
    # Stops Gardener from changing the entries to fail open.
    remediation.webhook.shoot.gardener.cloud/exclude: "true"
  annotations:
    admissions.enforcer/disabled: "true"
    argocd.argoproj.io/sync-wave: "1"
    cert-manager.io/inject-ca-from: csrgate/csrgate
    csrgate.io/deployment: csrgate
    csrgate.io/namespace: csrgate
    csrgate.io/policy-configmap: csrgate-policy
webhooks:
  # Every approval matches either this entry or the next one.
  - name: approval.csrgate.io
    failurePolicy: Fail
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: csrgate
        namespace: "csrgate"
        path: /approval
        port: 443
    rules:
      - apiGroups: [certificates.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: ["certificatesigningrequests/approval"]
        scope: Cluster
    matchConditions:
      - name: adds-approved
        expression: |-
          (has(object.status) && has(object.status.conditions) && object.status.conditions.exists(c, c.type == 'Approved')) &&
          !(has(oldObject.status) && has(oldObject.status.conditions) && oldObject.status.conditions.exists(c, c.type == 'Approved'))
      - name: stops-in-outage
        expression: |-
          !((
            (has(request.userInfo.username) && request.userInfo.username in ["system:serviceaccount:openshift-network-node-identity:network-node-identity"] ||
             has(request.userInfo.groups) && "csrgate:outage" in request.userInfo.groups) ||
            has(request.userInfo.username) && request.userInfo.username == 'system:gcp-controller-manager' &&
            has(object.spec.username) && object.spec.username == 'kubelet-bootstrap' &&
            object.spec.signerName == 'kubernetes.io/kube-apiserver-client-kubelet' ||
            (has(request.userInfo.username) && request.userInfo.username in ["system:serviceaccount:kube-system:certificate-controller","system:kube-controller-manager"]) &&
            object.spec.signerName == 'kubernetes.io/kube-apiserver-client-kubelet' &&
            has(object.spec.username) &&
            (object.spec.username.startsWith('system:node:')
              ? has(object.spec.groups) && 'system:nodes' in object.spec.groups &&
                has(object.status) && has(object.status.conditions) && object.status.conditions.exists(c,
                  c.type == 'Approved' && has(c.message) && c.message.startsWith('Auto approving self kubelet client certificate'))
              : (false))
          ) &&
          (!has(request.userInfo.username) || size(request.userInfo.username) <= 512) &&
          (!has(request.userInfo.uid) || size(request.userInfo.uid) <= 512) &&
          (!has(request.userInfo.groups) || size(request.userInfo.groups) <= 256 && request.userInfo.groups.map(s, size(s)).sum() <= 8192) &&
          (!has(request.userInfo.extra) || size(request.userInfo.extra) <= 16 && request.userInfo.extra.all(k, size(k) <= 128 &&
            (dyn(request.userInfo.extra[k]) == null || size(request.userInfo.extra[k]) <= 32 && request.userInfo.extra[k].map(s, size(s)).sum() <= 512))) &&
          (!has(object.spec.username) || size(object.spec.username) <= 512) &&
          (!has(object.spec.uid) || size(object.spec.uid) <= 512) &&
          (!has(object.spec.groups) || size(object.spec.groups) <= 256 && object.spec.groups.map(s, size(s)).sum() <= 8192) &&
          (!has(object.spec.extra) || size(object.spec.extra) <= 16 && object.spec.extra.all(k, size(k) <= 128 &&
            (dyn(object.spec.extra[k]) == null || size(object.spec.extra[k]) <= 32 && object.spec.extra[k].map(s, size(s)).sum() <= 512))) &&
          size(object.spec.request) <= 16384 &&
          (!has(object.spec.usages) || size(object.spec.usages) <= 32 && object.spec.usages.map(s, size(s)).sum() <= 512) &&
          [object, oldObject].all(o,
            o.metadata.all(f, type(o.metadata[f]) != string || size(o.metadata[f]) <= 512) &&
            (!has(o.metadata.labels) || size(o.metadata.labels) <= 32) &&
            (!has(o.metadata.finalizers) || size(o.metadata.finalizers) <= 8) &&
            (!has(o.metadata.annotations) || size(o.metadata.annotations) <= 16 &&
              o.metadata.annotations.map(k, size(o.metadata.annotations[k])).sum() <= 8192) &&
            (!has(o.metadata.ownerReferences) || size(o.metadata.ownerReferences) <= 4 &&
              o.metadata.ownerReferences.all(r, r.all(f, type(r[f]) != string || size(r[f]) <= 256))) &&
            (!has(o.status) || !has(o.status.certificate) && (!has(o.status.conditions) || size(o.status.conditions) <= 4 &&
              o.status.conditions.all(c, c.all(f, type(c[f]) != string || size(c[f]) <= 512)))) &&
            (!has(o.metadata.managedFields) ||
              size(o.metadata.managedFields) <= 8 &&
              o.metadata.managedFields.all(m, m.all(f, type(m[f]) != string || size(m[f]) <= 128) &&
                has(m.fieldsV1) && size(m.fieldsV1) <= 4 && m.fieldsV1.all(a, size(a) <= 24 && size(m.fieldsV1[a]) <= 8)) &&
              o.metadata.managedFields.map(m, m.fieldsV1.map(a, m.fieldsV1[a].map(b, size(m.fieldsV1[a][b])).sum()).sum()).sum() <= 64 &&
              o.metadata.managedFields.all(m, m.fieldsV1.all(a, m.fieldsV1[a].all(b, size(b) <= 24 &&
                m.fieldsV1[a][b].all(c, size(c) <= 160 && size(m.fieldsV1[a][b][c]) <= 8 &&
                  m.fieldsV1[a][b][c].all(d, size(d) <= 24 && size(m.fieldsV1[a][b][c][d]) == 0))))))))
  - name: outage.csrgate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: csrgate
        namespace: "csrgate"
        path: /approval
        port: 443
    rules:
      - apiGroups: [certificates.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: ["certificatesigningrequests/approval"]
        scope: Cluster
    matchConditions:
      - name: adds-approved
        expression: |-
          (has(object.status) && has(object.status.conditions) && object.status.conditions.exists(c, c.type == 'Approved')) &&
          !(has(oldObject.status) && has(oldObject.status.conditions) && oldObject.status.conditions.exists(c, c.type == 'Approved'))
      - name: passes-in-outage
        expression: |-
          (
            (has(request.userInfo.username) && request.userInfo.username in ["system:serviceaccount:openshift-network-node-identity:network-node-identity"] ||
             has(request.userInfo.groups) && "csrgate:outage" in request.userInfo.groups) ||
            has(request.userInfo.username) && request.userInfo.username == 'system:gcp-controller-manager' &&
            has(object.spec.username) && object.spec.username == 'kubelet-bootstrap' &&
            object.spec.signerName == 'kubernetes.io/kube-apiserver-client-kubelet' ||
            (has(request.userInfo.username) && request.userInfo.username in ["system:serviceaccount:kube-system:certificate-controller","system:kube-controller-manager"]) &&
            object.spec.signerName == 'kubernetes.io/kube-apiserver-client-kubelet' &&
            has(object.spec.username) &&
            (object.spec.username.startsWith('system:node:')
              ? has(object.spec.groups) && 'system:nodes' in object.spec.groups &&
                has(object.status) && has(object.status.conditions) && object.status.conditions.exists(c,
                  c.type == 'Approved' && has(c.message) && c.message.startsWith('Auto approving self kubelet client certificate'))
              : (false))
          ) &&
          (!has(request.userInfo.username) || size(request.userInfo.username) <= 512) &&
          (!has(request.userInfo.uid) || size(request.userInfo.uid) <= 512) &&
          (!has(request.userInfo.groups) || size(request.userInfo.groups) <= 256 && request.userInfo.groups.map(s, size(s)).sum() <= 8192) &&
          (!has(request.userInfo.extra) || size(request.userInfo.extra) <= 16 && request.userInfo.extra.all(k, size(k) <= 128 &&
            (dyn(request.userInfo.extra[k]) == null || size(request.userInfo.extra[k]) <= 32 && request.userInfo.extra[k].map(s, size(s)).sum() <= 512))) &&
          (!has(object.spec.username) || size(object.spec.username) <= 512) &&
          (!has(object.spec.uid) || size(object.spec.uid) <= 512) &&
          (!has(object.spec.groups) || size(object.spec.groups) <= 256 && object.spec.groups.map(s, size(s)).sum() <= 8192) &&
          (!has(object.spec.extra) || size(object.spec.extra) <= 16 && object.spec.extra.all(k, size(k) <= 128 &&
            (dyn(object.spec.extra[k]) == null || size(object.spec.extra[k]) <= 32 && object.spec.extra[k].map(s, size(s)).sum() <= 512))) &&
          size(object.spec.request) <= 16384 &&
          (!has(object.spec.usages) || size(object.spec.usages) <= 32 && object.spec.usages.map(s, size(s)).sum() <= 512) &&
          [object, oldObject].all(o,
            o.metadata.all(f, type(o.metadata[f]) != string || size(o.metadata[f]) <= 512) &&
            (!has(o.metadata.labels) || size(o.metadata.labels) <= 32) &&
            (!has(o.metadata.finalizers) || size(o.metadata.finalizers) <= 8) &&
            (!has(o.metadata.annotations) || size(o.metadata.annotations) <= 16 &&
              o.metadata.annotations.map(k, size(o.metadata.annotations[k])).sum() <= 8192) &&
            (!has(o.metadata.ownerReferences) || size(o.metadata.ownerReferences) <= 4 &&
              o.metadata.ownerReferences.all(r, r.all(f, type(r[f]) != string || size(r[f]) <= 256))) &&
            (!has(o.status) || !has(o.status.certificate) && (!has(o.status.conditions) || size(o.status.conditions) <= 4 &&
              o.status.conditions.all(c, c.all(f, type(c[f]) != string || size(c[f]) <= 512)))) &&
            (!has(o.metadata.managedFields) ||
              size(o.metadata.managedFields) <= 8 &&
              o.metadata.managedFields.all(m, m.all(f, type(m[f]) != string || size(m[f]) <= 128) &&
                has(m.fieldsV1) && size(m.fieldsV1) <= 4 && m.fieldsV1.all(a, size(a) <= 24 && size(m.fieldsV1[a]) <= 8)) &&
              o.metadata.managedFields.map(m, m.fieldsV1.map(a, m.fieldsV1[a].map(b, size(m.fieldsV1[a][b])).sum()).sum()).sum() <= 64 &&
              o.metadata.managedFields.all(m, m.fieldsV1.all(a, m.fieldsV1[a].all(b, size(b) <= 24 &&
                m.fieldsV1[a][b].all(c, size(c) <= 160 && size(m.fieldsV1[a][b][c]) <= 8 &&
                  m.fieldsV1[a][b][c].all(d, size(d) <= 24 && size(m.fieldsV1[a][b][c][d]) == 0)))))))
  # cert-manager's signers read their annotations after the approval.
  - name: annotations.csrgate.io
    failurePolicy: Fail
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: csrgate
        namespace: "csrgate"
        path: /annotations
        port: 443
    rules:
      - apiGroups: [certificates.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: ["certificatesigningrequests","certificatesigningrequests/approval","certificatesigningrequests/status"]
        scope: Cluster
    matchConditions:
      - name: awaits-signing
        expression: |-
          (has(oldObject.status) && has(oldObject.status.conditions) && oldObject.status.conditions.exists(c, c.type == 'Approved')) &&
          !has(oldObject.status.certificate)
      - name: reshapes-certificate
        expression: |-
          [
            'experimental.cert-manager.io/request-is-ca',
            'experimental.cert-manager.io/request-duration',
            'experimental.cert-manager.io/private-key-secret-name',
            'venafi.experimental.cert-manager.io/custom-fields'
          ].exists(k,
            (has(object.metadata.annotations) && k in object.metadata.annotations ? [object.metadata.annotations[k]] : []) !=
            (has(oldObject.metadata.annotations) && k in oldObject.metadata.annotations ? [oldObject.metadata.annotations[k]] : []))
  # Fails open, so that a policy that keeps csrgate from starting can still be fixed.
  - name: policy.csrgate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: csrgate
        namespace: "csrgate"
        path: /policy
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [configmaps]
        scope: Namespaced
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "csrgate"
    matchConditions:
      - name: is-the-policy
        expression: has(object.metadata.name) && object.metadata.name == 'csrgate-policy'
  # Matches only the dry run that `csrgate status` makes to test whether the API server can call csrgate.
  - name: probe.csrgate.io
    failurePolicy: Fail
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: csrgate
        namespace: "csrgate"
        path: /policy
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [configmaps]
        scope: Namespaced
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "csrgate"
    matchConditions:
      - name: is-the-probe
        expression: has(request.dryRun) && request.dryRun && has(object.metadata.name) && object.metadata.name == 'csrgate-policy-probe'
---
# Source: csrgate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: csrgate-ca
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  isCA: true
  commonName: csrgate webhook CA
  secretName: csrgate-ca
  # Renewed with ten years left, so that it outlives every certificate that it signs.
  duration: 175200h0m0s
  renewBefore: 87600h0m0s
  privateKey:
    algorithm: ECDSA
    size: 256
    # The old and the new CA share a key and a name, so each verifies the other's certificates. It then
    # does not matter whether the API server or a replica learns of a renewal first.
    rotationPolicy: Never
  issuerRef:
    name: csrgate-selfsigned
    kind: Issuer
    group: cert-manager.io
---
# Source: csrgate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: csrgate
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  secretName: csrgate-tls
  dnsNames:
    - csrgate.csrgate.svc
  usages: [digital signature, server auth]
  duration: 43800h
  privateKey:
    algorithm: ECDSA
    size: 256
    rotationPolicy: Always
  issuerRef:
    group: cert-manager.io
    kind: Issuer
    name: csrgate-ca
---
# Source: csrgate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: csrgate-selfsigned
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  selfSigned: {}
---
# Source: csrgate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: csrgate-ca
  namespace: "csrgate"
  labels:
    app.kubernetes.io/instance: csrgate
    app.kubernetes.io/name: csrgate
    app.kubernetes.io/version: 0.1.0
spec:
  ca:
    secretName: csrgate-ca
