package cli_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/cli"
	"github.com/csrgate/csrgate/internal/cli/replay"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/test/must"
)

// logged returns the line that a replica writes for the case under the defaults.
func logged(t *testing.T, c *cases.Case, edits ...func(*audit.Entry)) string {
	scene := stage(c)
	d := scene.Gate.Decide(t.Context(), scene.Policy, scene.Request)
	entry := audit.Entry{Action: audit.Approve, Request: scene.Request, Decision: &d}
	for _, edit := range edits {
		edit(&entry)
	}
	return string(must.Get(audit.Line(entry))) + "\n"
}

func TestReplay(t *testing.T) {
	bob, admin := logged(t, clientCase("csr-bob", "bob")), logged(t, clientCase("csr-admin", "system:admin"))
	serving, stolen := logged(t, servingCase("csr-own", "10.0.0.11")), logged(t, servingCase("csr-stolen", "10.0.0.12"))
	past := clientCase("csr-past", "system:admin")
	past.Now = "2020-01-01 00:00:00+0100"
	noBob := files{"mine.rego": rule(`deny contains "not bob" if input.request.commonName == "bob"`)}
	failure := func(cause error) func(*audit.Entry) {
		return func(e *audit.Entry) {
			d := gate.Fault(nil, e.Request, cause)
			d.Parsed = e.Decision.Parsed
			e.Decision = &d
		}
	}
	ruleFailed := logged(t, clientCase("c", "bob"), failure(&policy.RuleError{Rule: "mine", Place: "mine.rego:2", Err: errors.New("x")}))
	withoutCause := func(line string) string { return strings.ReplaceAll(line, `"failure":`, `"unknown":`) }

	for _, test := range []struct {
		name, log string
		policy    files
		status    int
		want      []string
	}{
		{"finds no change under the same policy", bob + admin + serving + stolen, nil, 0, []string{"0 of 4 decisions would change"}},
		{"lists what a new rule refuses", admin + bob, noBob, 1, []string{`-:2: was allowed, now refused: CSR "csr-bob" of "bob", approver "alice"`, "now [mine] not bob", "1 of 2"}},
		{"lists what a softer policy lets through", admin, files{"settings.yaml": "mode: warn"}, 1, []string{"was refused, now warned", "was [reserved-identity]"}},
		{"judges the recorded Nodes under the new settings", serving + stolen, files{"settings.yaml": "nodes: {inventory: [{name: worker-1, addresses: [10.0.0.12]}]}"}, 1,
			[]string{`was refused, now allowed: CSR "csr-stolen"`, "1 of 2"}},
		{"judges at the recorded time", logged(t, past) + admin,
			files{"settings.yaml": "exceptions: [{name: then, reason: r, expires: 2021-01-01, match: {commonName: '*', organizations: []}, waive: [reserved-identity]}]"}, 1,
			[]string{`"csr-past"`, "(waived by then)", "1 of 2"}},
		{"reads kubectl's prefixes, and passes over other lines",
			"time=now level=INFO msg=Ready\n[pod/csrgate-1/csrgate] 2027-01-01T00:00:00.1Z " + bob + strings.Repeat("x", 1<<20) + "\n\n" + `{"format":"csrgate.issued.v1"}` + "\n" + bob,
			noBob, 1, []string{"-:2: was", "-:6: was", "2 of 2"}},
		{"reads a line that a log viewer has coloured", "\x1b[32m" + strings.TrimSpace(bob) + "\x1b[0m\n", noBob, 1, []string{"1 of 1"}},
		{"counts lines that are cut short", bob[:100] + "\n" + bob + bob[:22], nil, 0, []string{"0 of 1", "2 more could not be replayed: cut short"}},
		{"counts lines without a request", bob + logged(t, clientCase("c", "bob"), func(e *audit.Entry) { e.Decision.Parsed = nil }), nil, 0,
			[]string{"0 of 1", "1 more could not be replayed: logged without the request"}},
		{"counts lines whose facts were not to be had", bob + logged(t, clientCase("c", "bob"), failure(errors.New("reading Node: timeout"))), nil, 0,
			[]string{"0 of 1", "1 more could not be replayed: logged while"}},
		{"shows that a failing rule is fixed", ruleFailed, nil, 1, []string{"was error, now allowed"}},
		{"goes by an error's cause, not by its words", bob + logged(t, clientCase("c", "bob"), failure(errors.New("the rule is timeouts"))), nil, 0,
			[]string{"0 of 1", "1 more could not be replayed: logged while"}},
		{"reads errors that were logged without their cause", withoutCause(ruleFailed) + withoutCause(logged(t, clientCase("c", "bob"), failure(errors.New("timeout")))), nil, 1,
			[]string{"was error, now allowed", "1 of 1", "1 more could not be replayed: logged while"}},
		{"passes over changes of annotations", bob + logged(t, clientCase("c", "bob"), func(e *audit.Entry) { e.Action = audit.Annotate }), noBob, 1, []string{"1 of 1"}},
		{"says which rule lacked its facts", bob, nil, 0, []string{"1 were not checked by admin-identity"}},
		{"stops at a newer format, after what came before", bob + strings.Replace(bob, ".v1", ".v2", 1), noBob, 2, []string{"-:1: was", `standard input: line 2 has the format "csrgate.decision.v2"`}},
		{"does not pass on a log without decisions", "time=now level=INFO msg=Ready\n", nil, 2, []string{"no decision"}},
		{"does not pass if nothing could be replayed", bob[:100], nil, 2, []string{"no decision could be replayed"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			piped(t, test.log, "replay", "-", "--policy", test.policy.dir(t)).want(test.status, test.want...)
		})
	}

	t.Run("keeps the order of long logs, and prints JSON lines", func(t *testing.T) {
		const pairs = 500
		dir := files{"a.log": strings.Repeat(serving+bob, pairs), "b.log": bob}.dir(t)
		o := csrgate(t, "replay", dir+"/a.log", dir+"/b.log", "--policy", noBob.dir(t), "-o", "json").want(1, "501 of 1001")
		for i, line := range strings.Split(strings.TrimSpace(o.stdout), "\n") {
			wantLog, wantLine := dir+"/a.log", 2*(i+1)
			if i == pairs {
				wantLog, wantLine = dir+"/b.log", 1
			}
			var got replay.Change
			if err := json.Unmarshal([]byte(line), &got); err != nil || got.Log != wantLog || got.Line != wantLine || !got.After.Violations.Has("mine") {
				t.Fatalf("change %d is %s (%v)", i, line, err)
			}
		}
	})
}

func TestReplayReportsAChangeWhileTheLogIsStillOpen(t *testing.T) {
	args := []string{"csrgate", "replay", "-", "--policy", files{"settings.yaml": "mode: warn"}.dir(t)}
	stdin, log := io.Pipe()
	printed, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- cli.Run(t.Context(), args, genericiooptions.IOStreams{In: stdin, Out: stdout, ErrOut: stdout})
	}()
	defer time.AfterFunc(time.Minute, func() { stdout.CloseWithError(errors.New("nothing was printed")) }).Stop()

	must.Get(io.WriteString(log, logged(t, clientCase("csr-admin", "system:admin"))))
	if first, err := bufio.NewReader(printed).ReadString('\n'); err != nil || !strings.Contains(first, "was refused, now warned") {
		t.Errorf("got %q, %v", first, err)
	}
	log.Close()
	if rest, _ := io.ReadAll(printed); <-status != 1 {
		t.Errorf("want the status 1 after: %s", rest)
	}
}
