package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Users' rules read fields that no built-in rule does, so no verdict would show one of them going wrong.
func TestTheInputHoldsEveryFact(t *testing.T) {
	scene := stage(t, `
now: 2027-01-01T00:00:00Z
signer: example.com/serving
requester: {username: "system:node:a", groups: ["system:nodes"], extra: {scopes: [x]}}
approver: {username: alice, groups: [ops]}
usages: [server auth]
expirationSeconds: 600
labels: {team: x}
annotations: {note: z, kubectl.kubernetes.io/last-applied-configuration: secret}
request:
  commonName: [first, "system:node:a"]
  organizations: ["system:nodes"]
  organizationalUnits: [unit]
  countries: [DE]
  provinces: [Bavaria]
  localities: [Munich]
  streetAddresses: [Main Street]
  postalCodes: ["80331"]
  serialNumbers: ["17"]
  otherAttributes: [0.9.2342.19200300.100.1.1=bob]
  dnsNames: [A.Example.com., 10.0.0.12]
  ipAddresses: [10.0.0.11]
  uris: ["spiffe://a/b"]
  emailAddresses: [a@example.com]
  isCA: true
  key: p384
settings:
  mode: warn
  signers: {example.com/*: {like: kubernetes.io/kubelet-serving, maxDuration: 1h, approvers: {users: [alice]}}}
  nodes: {inventory: [{name: a}, {name: c, addresses: [10.0.0.12]}]}
nodes:
- {name: a, addresses: [10.0.0.11], labels: {zone: z}, since: 1s}
- {name: b, addresses: [10.0.0.11], ready: false}
objects:
- {apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {namespace: openshift-machine-api, name: m}, status: {nodeRef: {name: a}}}
- {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: a}, spec: {cidrs: [10.0.0.12/30]}}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {namespace: default, name: kubernetes, labels: {kubernetes.io/service-name: kubernetes}}
  endpoints: [{addresses: [10.0.0.11]}]`)
	want := ast.MustParseTerm(`{
		"kind": "CertificateSigningRequest", "name": "csr-1", "now": 1798761600000000000,
		"signer": "example.com/serving", "judgedAs": "kubernetes.io/kubelet-serving",
		"signerSettings": {"maxDurationSeconds": 3600, "approvers": {"users": ["alice"], "groups": []}},
		"requester": {"username": "system:node:a", "groups": ["system:nodes"], "extra": {"scopes": ["x"]}},
		"approver": {"username": "alice", "groups": ["ops"], "extra": {}},
		"usages": ["server auth"], "durationSeconds": 600, "labels": {"team": "x"}, "annotations": {"note": "z"},
		"request": {
			"commonName": "system:node:a", "commonNames": ["first", "system:node:a"],
			"organizations": ["system:nodes"], "organizationalUnits": ["unit"],
			"countries": ["DE"], "provinces": ["Bavaria"], "localities": ["Munich"], "streetAddresses": ["Main Street"],
			"postalCodes": ["80331"], "serialNumbers": ["17"], "otherAttributes": ["0.9.2342.19200300.100.1.1=bob"],
			"dnsNames": ["a.example.com", "10.0.0.12"], "ipAddresses": ["10.0.0.11"],
			"uris": ["spiffe://a/b"], "emailAddresses": ["a@example.com"], "otherNames": [],
			"isCA": true, "keyUsages": [], "extKeyUsages": [], "key": {"algorithm": "ECDSA", "bits": 384},
		},
		"addresses": {"names": ["a.example.com"], "ips": ["10.0.0.11", "10.0.0.12"]},
		"node": {
			"name": "a", "validName": true, "matchesPattern": true, "isRequester": true, "exists": true, "unreported": ["10.0.0.12", "a.example.com"],
			"object": {"labels": {"zone": "z"}, "ready": true, "silent": false, "controlPlane": false, "since": 1798761599000000000, "addresses": ["10.0.0.11"]},
			"records": [
				{"source": "inventory", "name": "a", "addresses": []},
				{"source": "machine", "name": "openshift-machine-api/m", "addresses": [], "linked": true, "created": 1798761600000000000},
			],
			"claims": [
				{"address": "10.0.0.11", "node": "b", "source": "node", "ready": false, "silentSince": 1798758000000000000, "controlPlane": false},
				{"address": "10.0.0.12", "node": "c", "source": "inventory", "ready": false},
			],
		},
		"cluster": {"serviceRanges": ["10.0.0.12/30"], "serviceNames": [], "apiServer": ["10.0.0.11"]},
	}`)
	if got := decide(t, scene).Input.Value(); got.Compare(want.Value) != 0 {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestANodeNameMustBeOneThatKubernetesTakes(t *testing.T) {
	for name, valid := range map[string]bool{
		"worker-1.example.com": true, strings.Repeat("0", 253): true,
		"": false, "Worker-1": false, "worker-1\n": false, strings.Repeat("0", 254): false,
	} {
		scene := stage(t, fmt.Sprintf(`
signer: kubernetes.io/kube-apiserver-client-kubelet
request: {commonName: %q, organizations: ["system:nodes"]}`, "system:node:"+name))
		if d := scene.Gate.Decide(t.Context(), scene.Policy, scene.Request); d.Violations.Has("node-subject") == valid {
			t.Errorf("%q: want valid %v, got %v", name, valid, d.Violations)
		}
	}
}
