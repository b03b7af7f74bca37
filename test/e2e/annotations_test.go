//go:build e2e

package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/csrgate/csrgate/test/controlplane"
)

const (
	requestIsCA = "experimental.cert-manager.io/request-is-ca"
	teamSigner  = "issuers.cert-manager.io/default.team"
	teamIssuer  = `{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: team, namespace: default}, spec: {ca: {secretName: team-ca}}}`
)

func annotationAfterApproval(t *testing.T, c *cluster) {
	c.install(t)
	ctx := t.Context()
	request := controlplane.ClientRequest(goodName)
	request.Signer = teamSigner
	annotate := func(name string, subresource ...string) error {
		patch := []byte(`{"metadata": {"annotations": {"` + requestIsCA + `": "true"}}}`)
		_, err := c.Admin.CSRs().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
		return err
	}

	// The issuer does not exist yet, which holds open the moment between approval and signing.
	guarded := submit(t, c.Admin, request)
	check(t, c.Admin.Approve(ctx, guarded.Name))
	check(t, failsWith(annotate(guarded.Name), "csrgate refused", requestIsCA))
	check(t, failsWith(annotate(guarded.Name, "status"), "csrgate refused", requestIsCA))
	check(t, failsWith(annotate(guarded.Name, "approval"), "csrgate refused", requestIsCA))

	before := submit(t, c.Admin, request)
	check(t, annotate(before.Name))
	check(t, failsWith(c.Admin.Approve(ctx, before.Name), "[no-ca]"))

	// The control: with the gate out, the same steps do give a CA.
	run(t, c.helmUpgrade(t, "--reuse-values", "--set=webhook.enabled=false"))
	unguarded := submit(t, c.Admin, request)
	check(t, c.Admin.Approve(ctx, unguarded.Name))
	eventually(t, func() error { return annotate(unguarded.Name) })
	run(t, c.helmUpgrade(t, "--reuse-values", "--set=webhook.enabled=true"))
	eventually(t, func() error { return c.approvalsJudged(ctx) })

	ca, err := controlplane.NewAuthority(t.TempDir(), "team")
	check(t, err)
	c.kubectl(t, "create", "secret", "tls", "team-ca", "--cert="+ca.CertFile, "--key="+ca.KeyFile)
	check(t, c.Admin.Apply(ctx, teamIssuer))
	defer c.kubectl(t, "delete", "issuer/team", "secret/team-ca")
	for name, wantCA := range map[string]bool{guarded.Name: false, unguarded.Name: true} {
		certificate, err := c.Admin.WaitForCertificate(ctx, name)
		check(t, err)
		if certificate.IsCA != wantCA {
			t.Errorf("the certificate of %s is a CA: %t, want %t", name, certificate.IsCA, wantCA)
		}
	}
}
