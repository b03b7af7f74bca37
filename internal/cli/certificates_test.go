package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/test/must"
)

// issuedLine is a certificate's line as the release 0.1 wrote it, for a CSR of the tutorial's log.
func issuedLine(n int, subject, approved, notAfter, more string) string {
	return fmt.Sprintf(`{"format":"csrgate.issued.v1","time":%[3]q,"csr":"csr-%[1]d","uid":"6f1c2a54-0d3e-4b7a-9c11-%012[1]d",`+
		`"signer":"kubernetes.io/kube-apiserver-client","requester":%[2]s,"approved":%[3]q,"serial":"0A","keySHA256":"ab","subject":%[2]s,`+
		`"notBefore":%[3]q,"notAfter":%[4]q%[5]s}`+"\n", n, must.Get(json.Marshal(subject)), approved, notAfter, more)
}

func TestCertificatesFromLogs(t *testing.T) {
	log := string(must.Get(os.ReadFile("../../docs/policy-authors/tutorial/decisions.log"))) +
		issuedLine(1, "CN=carol", "2027-01-01T09:00:00Z", "2200-01-01T00:00:00Z", `,"breaks":["no-ca"]`) +
		issuedLine(2, "CN=dave", "2027-01-01T09:07:00Z", "2200-01-01T00:00:00Z", "") +
		issuedLine(9, "CN=erin", "2020-03-01T00:00:00Z", "2021-03-01T00:00:00Z", `,"names":["erin.example.com"]`)
	list := func(t *testing.T, flags ...string) outcome {
		return piped(t, log, append([]string{"certificates", "-f", "-"}, flags...)...)
	}
	t.Run("a later rule stands apart from the approval", func(t *testing.T) {
		list(t, "-o", "wide").want(0, "LATER", "(unverified) alice 6ad9613a4557 - no-ca", "left out: 1").without("erin")
		list(t).want(0, "CN=carol 2027-01-01", "(unverified) alice")
	})
	t.Run("another policy judges the requests that the log holds", func(t *testing.T) {
		strict := files{"settings.yaml": "signers: {kubernetes.io/kube-apiserver-client: {maxDuration: 10m}}"}.dir(t)
		list(t, "--all", "-o", "wide", "--policy", strict).want(0, "TODAY", "6ad9613a4557 - max-duration", "(unlogged) - - (unknown)").without("no-ca")
	})
	t.Run("expired ones are found by subject and date", func(t *testing.T) {
		list(t, "--all", "--subject", "ERIN.example").want(0, "CN=erin").without("carol")
		list(t, "--all", "--since", "2020-03-01", "--until", "2020-03-02").want(0, "CN=erin").without("carol")
		list(t, "--all", "--until", "2020-03-01").want(0, "No such certificates")
		list(t, "--all", "--until", "2020-03-01", "-o", "json").want(0, "[]")
		list(t, "--since", "2020-03-01", "--until", "2020-03-01").want(2, "--until must be later")
	})
	t.Run("a narrow table shows a node's name, and hides no other group behind it", func(t *testing.T) {
		nodes := issuedLine(7, "CN=system:node:worker-7,O=system:nodes", "2027-01-01T09:00:00Z", "2200-01-01T00:00:00Z", "") +
			issuedLine(8, "CN=system:node:worker-8,O=admins,O=system:nodes", "2027-01-01T09:00:00Z", "2200-01-01T00:00:00Z", "")
		piped(t, nodes, "certificates", "-f", "-").want(0, "node/worker-7 2027-01-01").without("node/worker-8")
	})
	t.Run("a cut line and input that is no log are reported", func(t *testing.T) {
		piped(t, log[:len(log)-9], "certificates", "-f", "-").want(0, "cut or mangled: 1")
		piped(t, "hello", "certificates", "-f", "-").want(2, "no decision of csrgate")
	})
}

func TestARequestersTextNeverBecomesAFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 1))
	pieces := []string{"=", "+", "-", "@", "＝", ";", ",", `"`, " ", "\t", "\r", "\n", "\u00a0", "\ufeff", "A1"}
	var log strings.Builder
	const count = 500
	for n := range count {
		var name strings.Builder
		for range 1 + random.IntN(5) {
			name.WriteString(pieces[random.IntN(len(pieces))])
		}
		log.WriteString(issuedLine(n, name.String(), "2027-01-01T09:00:00Z", "2200-01-01T00:00:00Z", ""))
	}
	printed := piped(t, log.String(), "certificates", "-f", "-", "-o", "csv").want(0).stdout
	records := must.Get(csv.NewReader(strings.NewReader(printed)).ReadAll())
	if len(records) != count+1 {
		t.Fatalf("%d records, want a header and %d", len(records), count)
	}
	// A spreadsheet may also split the lines at semicolons.
	for _, cell := range slices.Concat(slices.Concat(records...), strings.FieldsFunc(printed, func(r rune) bool { return r == ';' || r == '\n' })) {
		if start := []rune(strings.TrimLeft(cell, " \t\r\n\u00a0\ufeff\"")); len(start) > 0 && strings.ContainsRune("=+-@＝", start[0]) {
			t.Errorf("the cell %q starts a formula", cell)
		}
	}
}
