package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/test/controlplane"
)

// commands times the commands that read a cluster or its records, at a usual size and at ten times that.
func (b *bench) commands(ctx context.Context) error {
	cluster, err := controlplane.Start(ctx, controlplane.Options{NoControllerManager: true})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	own := &bench{cluster: cluster, rounds: min(b.rounds, 3)}
	defer own.stopServers(ctx)
	if err := own.startGate(ctx); err != nil {
		return err
	}
	records := &records{bench: own, log: filepath.Join(cluster.Dir, "records.log")}
	for _, nodes := range []int{usualNodes / 10, usualNodes} {
		if err := errors.Join(own.growTo(ctx, nodes), records.growTo(ctx, 2*nodes)); err != nil {
			return err
		}
		fmt.Printf("\nCommands, with %d Nodes, and %d each of refused CSRs, Events and certificates: milliseconds, csrgate / yardstick = ratio.\n", nodes, records.count)
		if err := errors.Join(own.clusterCommands(ctx, records), own.imports(ctx, nodes/5)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) clusterCommands(ctx context.Context, records *records) error {
	client, err := b.file(ctx, controlplane.Person("dev"), controlplane.ClientRequest("dev", "developers"))
	if err != nil {
		return err
	}
	serving, err := b.file(ctx, controlplane.Kubelet(nodeName(0)), controlplane.ServingRequest(nodeName(0), nodeName(0)))
	if err != nil {
		return err
	}
	bundle := filepath.Join(b.cluster.Dir, "bundle.tar.gz")
	for _, row := range []struct{ name, command, kubectl string }{
		{"describe, a client CSR", "describe " + client.Name, "describe csr " + client.Name},
		{"describe, a serving CSR", "describe " + serving.Name, "get nodes"},
		{"check --nodes", "check --nodes", "get nodes -o json"},
		{"deny --refused --dry-run", "deny --refused --dry-run --yes --reason benchmark", "get csr -o json"},
		{"certificates", "certificates", "get issuedcertificates"},
		{"audit", "audit", "get events --selector " + audit.EventLabel},
		{"token create", "token create new-node", "create token csrgate -n " + controlplane.GateNamespace},
		{"revoke --dry-run", "revoke dev-1 --reason benchmark --dry-run", "get issuedcertificates"},
		{"status", "status", "get csr"},
		{"gather", "gather --output " + bundle, "get nodes,csr,events -o json"},
	} {
		command := func(ctx context.Context) error {
			return errors.Join(os.RemoveAll(bundle), ignoreFindings(b.cli(strings.Fields(row.command)...)(ctx)))
		}
		yardstick, _, _ := strings.Cut(row.kubectl, " csr-")
		if err := race(ctx, b.rounds, row.name, command, "kubectl "+yardstick, b.kubectl(strings.Fields(row.kubectl)...)); err != nil {
			return err
		}
	}
	decode := func(context.Context) error { return decodeLines(records.log) }
	return errors.Join(
		race(ctx, b.rounds, "certificates -f", b.cli("certificates", "-f", records.log), "decoding each line's JSON", decode),
		race(ctx, b.rounds, "audit -f", b.cli("audit", "-f", records.log), "the same", decode),
	)
}

// ignoreFindings passes over the exit status 1, with which status says that it has found something, such as a backlog.
func ignoreFindings(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil
	}
	return err
}

const approverPolicy = `---
apiVersion: policy.cert-manager.io/v1alpha1
kind: CertificateRequestPolicy
metadata: {name: %[1]s}
spec:
  allowed: {dnsNames: {values: ["*.%[1]s.example.com"]}}
  selector: {issuerRef: {name: internal, kind: ClusterIssuer, group: cert-manager.io}, namespace: {matchNames: [%[1]s]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: certificates, namespace: %[1]s}
rules: [{apiGroups: [policy.cert-manager.io], resources: [certificaterequestpolicies], verbs: [use], resourceNames: [%[1]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: certificates, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: certificates}
subjects: [{kind: ServiceAccount, name: cert-manager, namespace: cert-manager}]
`

// imports converts that many policies of approver-policy, and the values of kubelet-csr-approver, which it tries on the Nodes.
func (b *bench) imports(ctx context.Context, policies int) error {
	var source strings.Builder
	for i := range policies {
		fmt.Fprintf(&source, approverPolicy, teamName(i))
	}
	file, dir := filepath.Join(b.cluster.Dir, "source.yaml"), filepath.Join(b.cluster.Dir, "imported")
	convert := func(name, approver, content, yardstickName string, yardstick job) error {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return err
		}
		return race(ctx, b.rounds, name, func(ctx context.Context) error {
			return errors.Join(os.RemoveAll(dir), b.cli("import", approver, "-f", file, dir)(ctx))
		}, yardstickName, yardstick)
	}
	return errors.Join(
		convert(fmt.Sprintf("import approver-policy, %d policies", policies), "approver-policy", source.String(),
			"kubectl label --local", b.kubectl("label", "--local", "-f", file, "a=b", "-o", "name")),
		convert("import kubelet-csr-approver", "kubelet-csr-approver",
			"{providerRegex: ^worker-, providerIpPrefixes: [198.18.0.0/15], allowedDnsNames: 2, bypassDnsResolution: true}",
			"kubectl get nodes -o json", b.kubectl("get", "nodes", "-o", "json")),
	)
}
