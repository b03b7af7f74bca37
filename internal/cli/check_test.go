package cli_test

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

func TestCheckReadsWhatPeopleHave(t *testing.T) {
	// Only with the CSR and both Nodes read is this refused by just these two rules.
	c := servingCase("csr-1", "10.0.0.12")
	objects := objectsOf(c)
	nodes := objects[1:]
	wantRead := func(t *testing.T, o outcome) {
		t.Helper()
		got := o.want(1).decisions()
		if len(got) != 1 || got[0].Signer != csr.ServingSigner || !slices.Equal(got[0].Violations.Rules(), []string{"address-conflict", "serving-addresses"}) {
			t.Errorf("got %s", o.stdout)
		}
	}
	around := func(before, after string) string {
		changed := saved(stage(c))
		changed.Spec.Request = []byte(before + string(changed.Spec.Request) + after)
		return asYAML(asList(asJSON(changed), nodes[0], nodes[1]))
	}
	block := func(kind string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte("other")}))
	}
	old := saved(stage(c))
	old.APIVersion, old.Spec.SignerName = "certificates.k8s.io/v1beta1", ""
	bare := strings.NewReplacer(`"kind":"Node",`, "", `"apiVersion":"v1",`, "")

	forms := map[string]string{
		"a JSON List":                      asList(objects...),
		"a YAML List":                      asYAML(asList(objects...)),
		"a JSON array":                     "[" + strings.Join(objects, ",\n") + "]\n",
		"JSON objects in a row":            strings.Join(objects, "\n") + "\n",
		"YAML documents, some empty":       "# saved\n---\n" + asYAML(objects[0]) + "---\n---\n" + asYAML(nodes[0]) + "---\n" + asYAML(nodes[1]) + "---\n",
		"the API's own list":               objects[0] + `{"apiVersion":"v1","kind":"NodeList","items":[` + bare.Replace(strings.Join(nodes, ",")) + "]}\n",
		"v1beta1 without a signer":         asYAML(asList(asJSON(old), nodes[0], nodes[1])),
		"text around the request":          around("Certificate Request:\n    Data: ...\n", "Thanks!\n"),
		"a key before the request":         around(block("EC PARAMETERS")+block("EC PRIVATE KEY"), ""),
		"an attestation after the request": around("", block("ATTESTATION DATA")),
	}
	for form, text := range forms {
		for saving, save := range savings() {
			t.Run(form+" "+saving, func(t *testing.T) {
				t.Parallel()
				wantRead(t, csrgate(t, "check", "-o", "json", "-f", filepath.Join(files{"saved.txt": save(text)}.dir(t), "saved.txt")))
			})
		}
		t.Run(form+" on standard input", func(t *testing.T) { wantRead(t, piped(t, text, "check", "-o", "json", "-f", "-")) })
	}

	t.Run("several files", func(t *testing.T) {
		dir := files{"csr": objects[0], "nodes": asList(nodes...)}.dir(t)
		wantRead(t, csrgate(t, "check", "-o", "json", "-f", dir+"/csr", "-f", dir+"/nodes"))
	})
	t.Run("a must-gather directory", func(t *testing.T) {
		wantRead(t, csrgate(t, "check", "-o", "json", "-f", files{
			"image/cluster-scoped-resources/certificates.k8s.io/certificatesigningrequests/csr-1.yaml": asYAML(objects[0]),
			"image/cluster-scoped-resources/core/nodes/worker-1.yaml":                                  asYAML(nodes[0]),
			"image/cluster-scoped-resources/core/nodes/worker-2.yaml":                                  savings()["as PowerShell's UTF-16"](asYAML(nodes[1])),
			"image/namespaces/default/core/events.yaml":                                                "apiVersion: v1\nkind: EventList\nitems:\n- involvedObject: {kind: Node}\n",
			"image/etcd_info/members.json":                                                             `[{"id": 1}]`,
			"image/half.yaml":                                                                          "{{ not YAML",
			"image/pods/current.log":                                                                   "kind: Node\n\x00",
			"timestamp":                                                                                "2027-01-01",
		}.dir(t)))
	})
	t.Run("a directory that also holds a policy, its schemas and cases", func(t *testing.T) {
		dir := files{"cluster.json": asList(objects...), "more.yaml": string(must.Get(os.ReadFile("testdata/v1/cases.yaml")))}.dir(t)
		csrgate(t, "init", dir).want(0)
		wantRead(t, csrgate(t, "check", "-o", "json", "-f", dir, "--policy", dir))
	})
}

func TestCheckCannotRunOn(t *testing.T) {
	objects := objectsOf(servingCase("csr-1", "10.0.0.11"))
	for _, test := range []struct {
		name, input string
		args        []string
		want        string
	}{
		{"empty input", "", nil, "no CertificateSigningRequest"},
		{"an empty List", asList(), nil, "no CertificateSigningRequest"},
		{"Nodes alone", asList(objects[1:]...), nil, "no CertificateSigningRequest"},
		{"kubectl's table", "NAME AGE\ncsr-1 5m\n", nil, "standard input:1: not a Kubernetes object"},
		{"a bare PEM request", string(stage(clientCase("c", "bob")).Request.CSR.Spec.Request), nil, "standard input is a bare request, which names no signer: pass --signer"},
		{"a bundle that is still packed", "\x1f\x8b\x08\x00", nil, "standard input is compressed"},
		{"the name of another kind", objects[0], []string{"node/csr-1"}, `no CSR "node/csr-1"`},
		{"JSON that is cut short", objects[0][:200], nil, "standard input:1: unexpected end of JSON"},
		{"a request that is not base64", strings.Replace(objects[0], `"request":"`, `"request":"!`, 1), nil, "is not base64"},
		{"a name that the input lacks", objects[0], []string{"csr-2"}, `no CSR "csr-2"`},
		{"a file that is missing", objects[0], []string{"-f", "missing.yaml"}, "missing.yaml"},
		{"an unknown format", objects[0], []string{"-o", "xml"}, "want table, wide or json"},
		{"--nodes without a Node", objects[0], []string{"--nodes"}, "no Node"},
		{"--nodes with an unknown Node", asList(objects...), []string{"--nodes", "worker-9"}, `no Node "worker-9"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			piped(t, test.input, append([]string{"check", "-f", "-"}, test.args...)...).want(2, test.want)
		})
	}
}

func TestCheckReports(t *testing.T) {
	input := asList(slices.Concat(objectsOf(clientCase("good", "bob")), objectsOf(clientCase("bad\x1b[2J", "system:admin")))...)
	t.Run("a table, the reasons and what it could not check", func(t *testing.T) {
		piped(t, input, "check", "-f", "-").want(1, "good client bob Pending allowed", `bad\x1b[2J`, "refused [reserved-identity]",
			"1 allowed, 1 refused, under the defaults", "admin-identity").without("\x1b")
	})
	t.Run("only the named CSRs, as kubectl names them", func(t *testing.T) {
		piped(t, input, "check", "-f", "-", "certificatesigningrequest.certificates.k8s.io/good").want(0, "1 allowed, 0 refused")
	})
	t.Run("for the approver that it is told of", func(t *testing.T) {
		dir := files{"settings.yaml": "signers: {kubernetes.io/*: {approvers: {groups: [security]}}}"}.dir(t)
		piped(t, input, "check", "-f", "-", "good", "--policy", dir, "--approver", "alice").want(1, "[approver-allowed]").without("name one with")
		piped(t, input, "check", "-f", "-", "good", "--policy", dir).want(1, "[approver-allowed]", "for want of the approver: approver-allowed", "name one with --approver")
		piped(t, input, "check", "-f", "-").want(1).without("name one with")
		piped(t, input, "check", "-f", "-", "good", "--policy", dir, "--approver", "alice", "--approver-group", "security").want(0)
	})
	t.Run("that a node's CSR was saved without Nodes", func(t *testing.T) {
		objects := objectsOf(servingCase("csr-1", "10.0.0.11"))
		piped(t, objects[0], "check", "-f", "-").want(1, "[node-known]", "for want of the Nodes", "kubectl get -A -o json nodes")
		piped(t, asList(objects...), "check", "-f", "-").want(0).without("want of the Nodes")
		piped(t, input, "check", "-f", "-").without("want of the Nodes")
	})
	t.Run("what Rego sees", func(t *testing.T) {
		piped(t, input, "check", "-f", "-", "good", "--show-input").want(0, `"commonName": "bob"`, `"dnsNames": []`)
	})
}

func TestCheckNodesJudgesWhatEachNodeWillFile(t *testing.T) {
	c := servingCase("unused", "10.0.0.11")
	c.Nodes = append(c.Nodes, cases.Node{Name: "edge-1", Addresses: []string{"edge-1", "192.168.0.5"}}, cases.Node{Name: "worker-3"})
	nodes := asList(objectsOf(c)[1:]...)
	run := func(t *testing.T, settings string, args ...string) outcome {
		return piped(t, nodes, append([]string{"check", "--nodes", "-f", "-", "--policy", files{"settings.yaml": settings}.dir(t)}, args...)...)
	}
	const narrow = "nodes: {namePattern: 'worker-[0-9]+', addressRanges: [10.0.0.0/24]}"
	const restricted = "signers: {kubernetes.io/*: {approvers: {users: [robot]}}}"

	t.Run("a Node without addresses only renews", func(t *testing.T) {
		run(t, "").want(0, "worker-3 renewal allowed", "7 allowed, 0 refused").without("worker-3 serving")
	})
	t.Run("settings that leave a Node out refuse it", func(t *testing.T) {
		run(t, narrow).want(1, "edge-1 renewal refused node-subject", "edge-1 serving refused address-range,node-subject", "worker-1 serving approvable node-in-range")
	})
	t.Run("names choose Nodes", func(t *testing.T) {
		if got := run(t, narrow, "node/worker-2", "-o", "json").want(0).decisions(); len(got) != 2 || got[1].CSR != "worker-2-serving" {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("the approver is one that the policy names, unless it is told of another", func(t *testing.T) {
		run(t, restricted).want(0)
		run(t, restricted, "--approver", "alice").want(1, "0 allowed, 7 refused")
	})
}

func TestAProfileAllowsItsPlatformAndNobodyElse(t *testing.T) {
	for _, profile := range must.Get(policy.Profiles()) {
		dir := files{"settings.yaml": "profiles: [" + profile.Name + "]"}.dir(t)
		for _, c := range must.Get(cases.OfProfile(profile.Name)) {
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				c.Request.Key = "" // RSA keys take long, and no profile asks.
				args := []string{"check", "-f", "-", "--approver", c.Approver.Username}
				own := asList(objectsOf(&c)...)
				piped(t, own, args...).want(1, `the profile "`+profile.Name+`" allows this`)
				args = append(args, "--policy", dir)
				piped(t, own, args...).want(0)

				c.Requester = csr.User{Username: "system:serviceaccount:default:web", Groups: []string{"system:serviceaccounts", "system:serviceaccounts:default", "system:authenticated"}}
				piped(t, asList(objectsOf(&c)...), args...).want(1, "0 allowed, 1 refused").without("[error]")
			})
		}
	}
}

func TestCheckFindsOpenShiftInAMustGather(t *testing.T) {
	dir := files{
		"csr.json":     objectsOf(&must.Get(cases.OfProfile("openshift"))[0])[0],
		"version.yaml": "apiVersion: config.openshift.io/v1\nkind: ClusterVersion\nmetadata: {name: version}\n",
	}.dir(t)
	csrgate(t, "check", "-f", dir).want(0, "profiles: openshift")
	csrgate(t, "check", "-f", dir, "--policy", files{"settings.yaml": "detectPlatform: false"}.dir(t)).want(1)
}
