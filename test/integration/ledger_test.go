package integration

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/csrgate/csrgate/internal/kube/issued"
	"github.com/csrgate/csrgate/test/controlplane"
)

func ledgerClient(t *testing.T) *issued.Client {
	t.Helper()
	kubeconfig, err := cluster.Admin.Kubeconfig()
	check(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	client, err := issued.NewClient(config)
	check(t, err)
	return client
}

// waitForEntry returns the CSR's entry once it shows that approver.
func waitForEntry(t *testing.T, csr *controlplane.CSR, approver string) (entry *issued.Certificate) {
	t.Helper()
	ledger := ledgerClient(t)
	eventually(t, func() (err error) {
		if entry, err = ledger.Get(t.Context(), string(csr.UID)); err == nil && entry.Status.Approver != approver {
			err = fmt.Errorf("the approver of %q is %q, want %q", csr.Name, entry.Status.Approver, approver)
		}
		return err
	})
	return entry
}

func wantNoEntry(t *testing.T, csr *controlplane.CSR) {
	t.Helper()
	if _, err := ledgerClient(t).Get(t.Context(), string(csr.UID)); !apierrors.IsNotFound(err) {
		t.Errorf("want no entry for %q, got the error %v", csr.Name, err)
	}
}

// signedBy files a CSR for a signer that nothing serves, and signs it as that signer would, without an approval.
func signedBy(t *testing.T, signer string, lifetime time.Duration) *controlplane.CSR {
	t.Helper()
	request := controlplane.ClientRequest("dev")
	request.Signer = signer
	csr := submit(t, controlplane.Person("dev"), request)
	pair := cluster.CA.Issue(controlplane.Person("dev")).TLS()[0]
	template, err := x509.ParseCertificate(pair.Certificate[0])
	check(t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-365*24*time.Hour), time.Now().Add(lifetime)
	der, err := x509.CreateCertificate(nil, template, template, template.PublicKey, pair.PrivateKey)
	check(t, err)
	csr.Status = certificatesv1.CertificateSigningRequestStatus{Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	_, err = cluster.Admin.CSRs().UpdateStatus(t.Context(), csr, metav1.UpdateOptions{})
	check(t, err)
	return csr
}

func TestLedger(t *testing.T) {
	gate, ctx := install(t, controlplane.GateOptions{Values: "ledger: {maxEntries: 8, signers: [example.com/*]}"}), t.Context()
	leader := gate.Replica()
	waitForMetric(t, leader, 8, "csrgate_ledger_max_entries")
	follower, err := gate.AddReplica()
	check(t, err)
	check(t, follower.WaitReady(ctx))

	first := submit(t, controlplane.Person("dev"), controlplane.ClientRequest("dev", "team-a"))
	t.Run("an entry describes the certificate, and outlives its CSR", func(t *testing.T) {
		check(t, alice().Approve(ctx, first.Name))
		certificate, err := cluster.Admin.WaitForCertificate(ctx, first.Name)
		check(t, err)
		check(t, cluster.Admin.CSRs().Delete(ctx, first.Name, metav1.DeleteOptions{}))
		entry := waitForEntry(t, first, "(unverified) alice")
		if got := entry.Spec; got.CommonName != "dev" || !slices.Equal(got.Organizations, []string{"team-a"}) || got.Requester != "dev" ||
			got.SHA256 != fmt.Sprintf("%x", sha256.Sum256(certificate.Raw)) || !got.NotAfter.Equal(certificate.NotAfter) ||
			strings.TrimLeft(got.Serial, "0") != fmt.Sprintf("%X", certificate.SerialNumber) {
			t.Errorf("recorded %+v", got)
		}
		if metric(t, leader, "csrgate_policy_info", `hash="`+entry.Status.Policy+`"`) != 1 {
			t.Errorf("the policy at approval is %q", entry.Status.Policy)
		}
		_, err = gate.Account.Kubectl(ctx, "patch", "issuedcertificate", entry.Name, "--type=merge", `--patch={"spec":{"requester":"other"}}`)
		check(t, mentions(fmt.Sprint(err), "cannot be changed"))
	})

	t.Run("a review that only the follower saw is added, and a forged one names nobody as fact", func(t *testing.T) {
		csr := goodCSR(t)
		forged := reviewOf(csr)
		forged.Request.UserInfo.Username = "bystander"
		check(t, postReview(t, caller(nil), follower, forged))
		check(t, alice().Approve(ctx, csr.Name))
		waitForEntry(t, csr, "(ambiguous) alice or bystander")
	})

	t.Run("kubectl shows a requester's text as text, and no pasted key", func(t *testing.T) {
		object := controlplane.ClientRequest("dev").Named("=odd\x1b[2J").CSR()
		object.Spec.Request = append(object.Spec.Request, "pasted-key"...)
		csr, err := cluster.As(controlplane.Approver("=1+1\u202e")).CSRs().Create(ctx, object, metav1.CreateOptions{})
		check(t, err)
		check(t, alice().Approve(ctx, csr.Name))
		if request := waitForEntry(t, csr, "(unverified) alice").Request(); strings.Contains(string(request.Spec.Request), "pasted-key") {
			t.Error("the entry holds what was pasted beside the request")
		}
		table, err := cluster.Admin.Kubectl(ctx, "get", "issuedcertificates", "-o", "wide")
		check(t, err)
		t.Log("\n" + table)
		check(t, mentions(table, "SUBJECT", "EXPIRES", "CN=dev,O=team-a", "(unverified) alice", `=odd\x1b[2J`, `=1+1\u202e`))
		wantCommand(t, "certificates -o csv", 0, `,'=odd\x1b[2J,`, `,'=1+1\u202e,`)
	})

	t.Run("today's policy judges a certificate whose CSR is gone, apart from the policy at approval", func(t *testing.T) {
		then := waitForEntry(t, first, "(unverified) alice").Status.Policy
		wantCommand(t, "certificates --subject TEAM-A -o wide", 0, "(unverified) alice "+then+" - ok")
		check(t, gate.SetPolicy(ctx, map[string]string{"settings.yaml": "signers: {kubernetes.io/kube-apiserver-client: {maxDuration: 1h}}"}))
		printed := wantCommand(t, "certificates --subject TEAM-A -o wide", 0, "(unverified) alice "+then+" - max-duration", "TODAY is by ConfigMap")
		if strings.Contains(printed, "bystander") {
			t.Errorf("another subject is listed:\n%s", printed)
		}
		check(t, gate.SetPolicy(ctx, map[string]string{"settings.yaml": "mode: enforce"}))
		eventually(t, func() error {
			_, err := commandSays(t, cluster.Admin, leader.Stdout()+follower.Stdout(), "certificates -f - --subject team-a -o wide", 0, "(unverified) alice "+then)
			return err
		})
	})

	t.Run("a new leader records what was issued while no replica ran", func(t *testing.T) {
		check(t, follower.Stop())
		check(t, leader.Stop())
		unseen := approveUnseen(t, goodCSR(t))
		check(t, leader.Start())
		waitForEntry(t, unseen, "(unlogged)")
		waitForMetric(t, leader, 4, "csrgate_ledger_entries")
	})

	t.Run("a full ledger keeps what it has, and takes the next certificate when one expires", func(t *testing.T) {
		unlisted := signedBy(t, "example.org/other", time.Hour)
		for range 3 {
			waitForEntry(t, signedBy(t, "example.com/listed", time.Hour), "(never-approved)")
		}
		brief := signedBy(t, "example.com/listed", 5*time.Second)
		waiting := signedBy(t, "example.com/listed", time.Hour)
		waitForMetric(t, leader, 1, "csrgate_ledger_dropped_total")
		waitForEntry(t, waiting, "(never-approved)")
		wantNoEntry(t, brief)
		wantNoEntry(t, unlisted)
		waitForEntry(t, first, "(unverified) alice")
		waitForMetric(t, leader, 8, "csrgate_ledger_entries")
	})
}

func TestTheLedgerNamesAnApproverAsFactWhenOnlyTheAPIServerCanCall(t *testing.T) {
	replica := install(t, controlplane.GateOptions{
		Flags: []string{"--client-ca-file=" + cluster.CA.CertFile, "--client-name=" + controlplane.APIServerClientName},
	}).Replica()
	csr := goodCSR(t)
	_, err := cluster.As(controlplane.Approver("bob")).CSRs().UpdateApproval(t.Context(), csr.Name, controlplane.WithApproval(csr), metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	check(t, err)
	check(t, alice().Approve(t.Context(), csr.Name))
	waitForEntry(t, csr, "alice")
	issuedLines(t, replica, csr, 1)
	wantRun(t, cluster.Admin, replica.Stdout(), "certificates -f - -o json", 0, `"verified": true`)

	signedBy(t, certificatesv1.KubeAPIServerClientSignerName, time.Hour)
	waitForMetric(t, replica, 2, "csrgate_ledger_entries")
	waitForMetric(t, replica, 0, "csrgate_expiring_client_certificates")
	check(t, ledgerClient(t).Delete(t.Context(), string(csr.UID)))
	waitForMetric(t, replica, 1, "csrgate_expiring_client_certificates")
}

func TestTheLedgerArrivesInAnUpgradeAndOutlivesTheRelease(t *testing.T) {
	const chart, crd = "../../charts/csrgate", "crd/issuedcertificates.csrgate.io"
	withoutLedger := filepath.Join(t.TempDir(), "csrgate")
	check(t, os.CopyFS(withoutLedger, os.DirFS(chart)))
	check(t, os.Remove(filepath.Join(withoutLedger, "templates", "ledger.yaml")))
	kubectl := func(args ...string) {
		t.Helper()
		_, err := cluster.Admin.Kubectl(context.Background(), args...)
		check(t, err)
	}
	t.Cleanup(func() { kubectl("delete", crd, "--ignore-not-found") })

	for _, name := range []string{"helm3", "helm"} {
		t.Run(name, func(t *testing.T) {
			tools, err := controlplane.Tools(name)
			check(t, err)
			helm := func(args ...string) {
				t.Helper()
				if args[0] == "upgrade" {
					args = append(args, "--install", "--create-namespace", "--set=image.repository=csrgate,webhook.enabled=false,certificate.existingSecret=tls",
						"--set-file=certificate.caBundle="+cluster.CA.CertFile)
				}
				if output, err := cluster.Admin.Command(t.Context(), filepath.Join(tools, name), append(args, "--namespace=ledger-"+name, "--no-hooks")...).CombinedOutput(); err != nil {
					t.Fatalf("%q: %v: %s", args, err, output)
				}
			}
			kubectl("delete", crd, "--ignore-not-found")
			helm("upgrade", "first", withoutLedger)
			wantCommand(t, "certificates", 2, "no ledger")
			helm("upgrade", "first", chart, "--reuse-values")
			eventually(t, func() error {
				return cluster.Admin.Apply(t.Context(), `{apiVersion: csrgate.io/v1alpha1, kind: IssuedCertificate, metadata: {name: kept}, spec: {notAfter: "2200-01-01T00:00:00Z"}}`)
			})
			helm("rollback", "first", "1")
			helm("upgrade", "first", chart)
			helm("uninstall", "first")
			helm("upgrade", "second", chart)
			helm("uninstall", "second")
			kubectl("get", "issuedcertificate", "kept")
		})
	}
}

func TestAReplicaLearnsOfAnEntryFromItsWatch(t *testing.T) {
	replica := install(t, controlplane.GateOptions{}).Replica()
	t.Run("a review that comes after the entry is added at once", func(t *testing.T) {
		csr := goodCSR(t)
		check(t, alice().Approve(t.Context(), csr.Name))
		waitForEntry(t, csr, "(unverified) alice")
		late := reviewOf(csr)
		late.Request.UserInfo.Username = "bob"
		check(t, postReview(t, caller(nil), replica, late))
		waitForEntry(t, csr, "(ambiguous) alice or bob")
	})
	t.Run("it does not poll for the entry of a CSR that is not signed", func(t *testing.T) {
		missedReads := func() float64 {
			count, err := cluster.RequestCount(t.Context(), `resource="issuedcertificates"`, `verb="GET"`, `code="404"`)
			check(t, err)
			return count
		}
		before := missedReads()
		check(t, postReview(t, caller(nil), replica, reviewOf(goodCSR(t))))
		time.Sleep(time.Second)
		if reads := missedReads() - before; reads > 0 {
			t.Errorf("the replica asked for the entry %v times", reads)
		}
	})
}
