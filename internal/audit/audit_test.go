package audit_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
)

const hostile = "a\x1b[2J\n\r\x00\x7f\u0085\u202e\xff\"{\"format\":\"csrgate.decision.v1\"}"

// scene is an Auditor, on a fake clock, in front of an API server that has one CSR.
type scene struct {
	*testing.T
	*audit.Auditor
	stored   *certificatesv1.CertificateSigningRequest
	registry *prometheus.Registry
	log      bytes.Buffer
	writing  sync.Mutex
	events   []*corev1.Event
	// reads counts the calls that asked for the CSR.
	reads atomic.Int32
	// answers are the errors with which the next Events are met.
	answers []error
}

// play runs the test. The log goes to out, or if that is nil to the scene.
func play(t *testing.T, name string, out func() io.Writer, test func(*scene)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &scene{T: t, registry: prometheus.NewRegistry(), stored: &certificatesv1.CertificateSigningRequest{
				ObjectMeta: metav1.ObjectMeta{Name: "csr-1", UID: "uid-1"},
				Spec:       certificatesv1.CertificateSigningRequestSpec{Request: []byte("request"), SignerName: csr.ClientSigner, Username: "dev"},
			}}
			client := &fake.Clientset{}
			client.AddReactor("get", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
				s.reads.Add(1)
				return true, s.stored, nil
			})
			client.AddReactor("create", "events", s.create)
			var log io.Writer = &s.log
			if out != nil {
				log = out()
			}
			s.Auditor = audit.New(log, client, "replica", s.registry)
			test(s)
			s.Close(t.Context())
		})
	})
}

func (s *scene) create(action clienttesting.Action) (_ bool, _ runtime.Object, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if len(s.answers) > 0 {
		err, s.answers = s.answers[0], s.answers[1:]
		return true, nil, err
	}
	s.events = append(s.events, action.(clienttesting.CreateAction).GetObject().(*corev1.Event))
	return true, nil, nil
}

// refusal is alice's attempt on the stored CSR, after the edits.
func (s *scene) refusal(edits ...func(*audit.Entry)) audit.Entry {
	e := audit.Entry{
		Action: audit.Approve, Caller: "127.0.0.1:1000", Request: gate.Request{CSR: csr.FromKubernetes(s.stored), Time: time.Now()},
		Decision: &gate.Decision{
			CSR: s.stored.Name, Signer: s.stored.Spec.SignerName, Requester: s.stored.Spec.Username, Approver: "alice",
			Violations: gate.Findings{{Rule: "no-ca", Message: "a CA"}},
		},
	}
	for _, edit := range edits {
		edit(&e)
	}
	return e
}

func allowed(e *audit.Entry) { e.Decision.Allowed, e.Decision.Violations = true, nil }

func warned(e *audit.Entry) {
	e.Decision.Warnings = e.Decision.Violations
	allowed(e)
}

// settle lets every retry run its course.
func settle() {
	time.Sleep(time.Minute)
	synctest.Wait()
}

func (s *scene) want(lines, events int) {
	s.Helper()
	settle()
	if got := strings.Count(s.log.String(), "\n"); got != lines || len(s.events) != events {
		s.Errorf("%d lines and %d Events, want %d and %d", got, len(s.events), lines, events)
	}
}

// count sums a counter's series that have the label value, or for "" all of them.
func (s *scene) count(name, label string) (sum int) {
	families, err := s.registry.Gather()
	if err != nil {
		s.Fatal(err)
	}
	for _, family := range families {
		for _, metric := range family.Metric {
			if family.GetName() == name && strings.Contains(fmt.Sprint(metric.Label), label) {
				sum += int(metric.Counter.GetValue())
			}
		}
	}
	return sum
}

func (s *scene) wantCount(name, label string, want int) {
	s.Helper()
	if got := s.count(name, label); got != want {
		s.Errorf("%s{%s} is %d, want %d", name, label, got, want)
	}
}

func TestASecondDecision(t *testing.T) {
	same := func(*audit.Entry) {}
	for _, test := range []struct {
		name          string
		first, second func(*audit.Entry)
		lines, events int
	}{
		{"that repeats a refusal is only counted", same, same, 1, 1},
		{"over another connection is a repeat", same, func(e *audit.Entry) { e.Caller = "127.0.0.1:2000" }, 1, 1},
		{"of another approver is recorded", same, func(e *audit.Entry) { e.Decision.Approver = "bob" }, 2, 2},
		{"with another reason is recorded", same, func(e *audit.Entry) { e.Decision.Violations[0].Rule = "usages" }, 2, 2},
		{"is not hidden by a dry run, which leaves no Event", func(e *audit.Entry) { e.DryRun = true }, same, 2, 1},
		{"is not hidden by a forged one", func(e *audit.Entry) { e.Request.CSR.Spec.Request = []byte("forged") }, same, 2, 1},
		{"that allows is always logged", allowed, allowed, 2, 0},
		{"that warns again is logged, with no second Event", warned, warned, 2, 1},
	} {
		play(t, test.name, nil, func(s *scene) {
			s.Record(s.refusal(test.first))
			s.Record(s.refusal(test.second))
			s.want(test.lines, test.events)
			s.wantCount("csrgate_decisions_total", "", 2)
		})
	}
	play(t, "is recorded again before the first one's Event expires", nil, func(s *scene) {
		s.Record(s.refusal())
		time.Sleep(59 * time.Minute)
		s.Record(s.refusal())
		s.want(2, 2)
	})
}

func TestEvents(t *testing.T) {
	const dropped = "csrgate_events_dropped_total"
	down, events := errors.New("connection refused"), corev1.Resource("events")
	play(t, "an Event rides out a short outage, and names its caller", nil, func(s *scene) {
		s.answers = []error{down, down, down}
		s.Record(s.refusal())
		s.want(1, 1)
		s.wantCount(dropped, "", 0)
		if caller := s.events[0].Annotations[audit.CallerAnnotation]; caller != "127.0.0.1" {
			s.Errorf("the caller is %q", caller)
		}
	})
	play(t, "one that is forbidden is counted, and the next attempt is no repeat", nil, func(s *scene) {
		s.answers = []error{apierrors.NewForbidden(events, "", down)}
		s.Record(s.refusal())
		s.want(1, 0)
		s.wantCount(dropped, "api-error", 1)
		s.Record(s.refusal())
		s.want(2, 1)
	})
	play(t, "one that must exist once, and does, is not lost", nil, func(s *scene) {
		s.answers = []error{apierrors.NewAlreadyExists(events, "")}
		s.Events.Post(audit.Batch{Events: []audit.Event{audit.NewEvent("Warning", audit.ApprovedAgainstPolicy, corev1.ObjectReference{UID: "uid-1"}, "").Once()}})
		s.want(0, 0)
		s.wantCount(dropped, "", 0)
	})
	play(t, "in a long outage each is written or counted, and no decision waits", nil, func(s *scene) {
		const burst = 5000
		s.answers = slices.Repeat([]error{down}, 50)
		start := time.Now()
		for i := range burst {
			s.Record(s.refusal(func(e *audit.Entry) { e.Decision.Approver = strconv.Itoa(i) }))
		}
		if waited := time.Since(start); waited > 0 {
			s.Errorf("decisions waited %v", waited)
		}
		settle()
		if full, failed := s.count(dropped, "queue-full"), s.count(dropped, "api-error"); full == 0 || failed == 0 || full+failed+len(s.events) != burst {
			s.Errorf("%d written, %d found the queue full and %d failed, of %d", len(s.events), full, failed, burst)
		}
	})
	approval := func() audit.Event { return audit.NewEvent("Normal", audit.AutoApproved, corev1.ObjectReference{}, "") }
	play(t, "a refusal's Event passes those that wait behind a burst, and closing writes them all", nil, func(s *scene) {
		const burst = 7000
		client := &fake.Clientset{}
		client.AddReactor("create", "events", s.create)
		queue := audit.NewEvents(client, "leader", prometheus.NewRegistry())
		for range burst {
			queue.PostApproval(approval())
		}
		synctest.Wait()
		queue.Post(audit.Batch{Events: []audit.Event{audit.NewEvent("Warning", audit.ApprovalRefused, corev1.ObjectReference{}, "")}})
		synctest.Wait()
		s.writing.Lock()
		if len(s.events) != 1 || s.events[0].Reason != string(audit.ApprovalRefused) {
			s.Errorf("%d Events were written during the burst, want only the refusal's", len(s.events))
		}
		s.writing.Unlock()
		if queue.Close(s.Context()); len(s.events) != burst+1 {
			s.Errorf("%d of %d Events were written", len(s.events), burst+1)
		}
	})
	play(t, "a name too large to queue is counted, and logged", nil, func(s *scene) {
		s.stored.Name = strings.Repeat("n", 1<<20)
		s.Record(s.refusal())
		s.want(1, 0)
		s.wantCount(dropped, "too-large", 1)
	})
	play(t, "allowed reviews of no real CSR are found by a spot check, not by a request each", nil, func(s *scene) {
		for range 100 {
			s.Record(s.refusal(allowed, func(e *audit.Entry) { e.Request.CSR.Metadata.UID = "invented" }))
		}
		s.want(100, 0)
		s.wantCount("csrgate_unconfirmed_reviews_total", "", 1)
	})
}

func TestAFloodOfForgedReviews(t *testing.T) {
	const flood = 20_000
	forged := 0 // No two reviews are alike, since a repeat is only counted.
	forge := func(s *scene) {
		for range flood {
			forged++
			s.Record(s.refusal(func(e *audit.Entry) {
				e.Caller, e.Decision.Approver, e.Request.CSR.Metadata.UID = "127.0.0.2:1000", strconv.Itoa(forged), "invented"
			}))
		}
	}
	play(t, "fills neither the log nor the queue, and costs a real refusal nothing", nil, func(s *scene) {
		forge(s)
		s.Record(s.refusal())
		forge(s)
		settle()
		lines := strings.Count(s.log.String(), "\n")
		if len(s.events) != 1 || !strings.Contains(s.log.String(), `"approver":"alice"`) || s.log.Len() > 1100<<10 {
			s.Errorf("%d Events, and %d lines in %d bytes", len(s.events), lines, s.log.Len())
		}
		s.wantCount("csrgate_log_lines_dropped_total", "", 2*flood+1-lines)
	})
	play(t, "does not limit the lines of a caller that has described a real CSR", nil, func(s *scene) {
		s.Record(s.refusal())
		settle()
		forge(s)
		for range 5000 {
			s.Record(s.refusal(allowed))
		}
		settle()
		if got := strings.Count(s.log.String(), `"caller":"127.0.0.1"`); got != 5001 {
			s.Errorf("%d of its lines were written", got)
		}
	})
}

func TestTheLogsReader(t *testing.T) {
	const dropped = "csrgate_log_lines_dropped_total"
	var reader *io.PipeReader
	pipe := func() (writer io.Writer) {
		reader, writer = io.Pipe()
		return writer
	}
	play(t, "delays no decision when stuck, and then gets every line that was not counted as dropped", pipe, func(s *scene) {
		const burst = 30000
		start := time.Now()
		for range burst {
			s.Record(s.refusal(allowed))
		}
		if waited := time.Since(start); waited > 0 {
			s.Errorf("decisions waited %v", waited)
		}
		go func() { _, _ = io.Copy(&s.log, reader) }()
		if s.count(dropped, "") == 0 {
			s.Error("the backlog has no bound")
		}
		s.want(burst-s.count(dropped, ""), 0)
		_ = reader.Close()
	})
	play(t, "loses lines when gone, and they are counted", pipe, func(s *scene) {
		_ = reader.Close()
		s.Record(s.refusal(allowed))
		s.Record(s.refusal())
		s.want(0, 1)
		s.wantCount(dropped, "", 2)
	})
	t.Run("cannot keep a replica from stopping", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			log := audit.NewLog(pipe(), &audit.Drops{})
			defer reader.Close()
			log.Write([]byte("{}"), nil)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if unwritten := log.Close(ctx); ctx.Err() == nil || unwritten != 1 {
				t.Errorf("%d lines are left, after a wait that ended with %v", unwritten, ctx.Err())
			}
			go func() { _, _ = io.Copy(io.Discard, reader) }()
			settle()
		})
	})
}

// wantHarmless fails unless the text is within the limit, and a terminal would only show it.
func wantHarmless(t *testing.T, text string, limit int) {
	t.Helper()
	if len(text) > limit || strings.ToValidUTF8(text, "") != text || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		t.Errorf("%d bytes: %.300q", len(text), text)
	}
}

func TestALine(t *testing.T) {
	for _, test := range []struct {
		name              string
		edit              func(*scene, *audit.Entry)
		rules             int
		replay, platforms bool
	}{
		{"has what a replay needs", func(s *scene, _ *audit.Entry) { s.SetPlatforms([]string{"gke"}) }, 1, true, true},
		{"keeps control codes and a line within the line as text", func(s *scene, e *audit.Entry) {
			e.Decision.Signer, e.Decision.Requester, e.Decision.Approver = hostile, hostile, hostile
			e.Decision.Parsed.Object.Metadata.Annotations = map[string]string{hostile: hostile}
			e.Decision.CSR, s.stored.Name = hostile, hostile
		}, 1, true, false},
		{"cuts long names", func(_ *scene, e *audit.Entry) {
			long := strings.Repeat("\x00", 1<<20)
			e.Decision.Signer, e.Decision.Requester, e.Decision.Approver = long, long, long
		}, 1, true, false},
		{"gives up the replay of a large request", func(_ *scene, e *audit.Entry) { e.Decision.Parsed.DER = make([]byte, audit.MaxLineBytes) }, 1, false, false},
		{"keeps every rule's id when the messages do not fit", func(_ *scene, e *audit.Entry) {
			for i := range 200 {
				e.Decision.Violations = append(e.Decision.Violations, gate.Finding{Rule: fmt.Sprint("rule-", i), Message: strings.Repeat(`"`, gate.MaxMessageBytes)})
			}
		}, 201, false, false},
	} {
		play(t, test.name, nil, func(s *scene) {
			e := s.refusal()
			e.Decision.Parsed = &csr.Parsed{}
			test.edit(s, &e)
			s.Record(e)
			s.want(1, 1)
			line := strings.TrimSuffix(s.log.String(), "\n")
			wantHarmless(s.T, line, audit.MaxLineBytes)
			var record audit.Record
			if err := json.Unmarshal([]byte(line), &record); err != nil || strings.Count(line, `{"format":"`) != 1 || len(record.Violations.Rules()) != test.rules ||
				(record.Replay != nil) != test.replay || strings.Contains(line, `"platforms":["gke"]`) != test.platforms {
				s.Errorf("%v: %.1000s", err, line)
			}
			wantHarmless(s.T, s.events[0].Message, 1024)
			for key, value := range s.events[0].Annotations {
				if key != audit.RulesAnnotation {
					wantHarmless(s.T, value, gate.MaxNameBytes)
				}
			}
		})
	}
}

func TestTheLineOfACertificateIsBoundedAndHarmless(t *testing.T) {
	long := strings.Repeat("\x01", 5000)
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(0xabc), Subject: pkix.Name{CommonName: "\x1b[2J\u202e" + long}, DNSNames: slices.Repeat([]string{long}, 100),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	line, err := audit.IssuedLine(&certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: hostile + long},
		Spec:       certificatesv1.CertificateSigningRequestSpec{SignerName: long, Username: long},
		Status:     certificatesv1.CertificateSigningRequestStatus{Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})},
	}, nil, time.Now())
	wantHarmless(t, string(line), audit.MaxLineBytes)
	var issued audit.Issued
	if err := errors.Join(err, json.Unmarshal(line, &issued)); err != nil || issued.Serial != "0ABC" || len(issued.Names)+issued.MoreNames != 100 || !issued.Approved.IsZero() {
		t.Errorf("%v: %.1000s", err, line)
	}
}

func TestAnApprovalsTimeIsHeldWithinTheLifeOfItsCSR(t *testing.T) {
	created := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for stated, want := range map[time.Duration]time.Duration{-time.Hour: 0, time.Minute: time.Minute, 48 * time.Hour: time.Hour} {
		c := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}}
		c.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, LastTransitionTime: metav1.NewTime(created.Add(stated))}}
		if got := audit.ApprovalTime(c, created.Add(time.Hour)).Sub(created); got != want {
			t.Errorf("stated as %v after its creation: got %v, want %v", stated, got, want)
		}
	}
}
