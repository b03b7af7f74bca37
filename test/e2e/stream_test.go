//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/csrgate/csrgate/test/controlplane"
)

// stream sends good and bad approvals, a round at a time from each of its approvers.
type stream struct {
	stop func()

	mutex sync.Mutex
	tally
}

type tally struct {
	rounds, badPassed int
	// faults are approvals that did not get csrgate's verdict.
	faults                []error
	firstFault, lastFault time.Time
	roundsSinceFault      int
}

func (c *cluster) startStream(t *testing.T, approvers ...controlplane.User) *stream {
	t.Helper()
	stopped, stop := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	s := &stream{stop: func() { stop(); senders.Wait() }}
	for _, approver := range approvers {
		client := c.As(approver)
		senders.Go(func() {
			for ; stopped.Err() == nil; time.Sleep(40 * time.Millisecond) {
				s.record(approveNew(t.Context(), client, goodName), approveNew(t.Context(), client, badName))
			}
		})
	}
	t.Cleanup(s.stop)
	s.awaitCleanRounds(t)
	return s
}

func (s *stream) record(good, bad error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.rounds++
	s.roundsSinceFault++
	if bad == nil {
		s.badPassed++
	} else if fault := errors.Join(good, failsWith(bad, badRefusal)); fault != nil {
		if s.lastFault = time.Now(); len(s.faults) == 0 {
			s.firstFault = s.lastFault
		}
		s.faults, s.roundsSinceFault = append(s.faults, fault), 0
	}
}

func (s *stream) snapshot() tally {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.tally
}

// awaitCleanRounds waits for an unbroken run of right verdicts that starts after the call.
func (s *stream) awaitCleanRounds(t *testing.T) {
	t.Helper()
	const enough = 20
	start := s.snapshot().rounds
	eventually(t, func() error {
		if now := s.snapshot(); min(now.rounds-start, now.roundsSinceFault) < enough {
			return fmt.Errorf("approvals do not flow; the last faults: %v", now.faults[max(0, len(now.faults)-2):])
		}
		return nil
	})
}

// finish ends the stream once approvals flow, and fails the test if a bad one has passed.
func (s *stream) finish(t *testing.T) tally {
	t.Helper()
	s.awaitCleanRounds(t)
	s.stop()
	result := s.snapshot()
	t.Logf("%d rounds of a good and a bad approval, %d with a fault", result.rounds, len(result.faults))
	if result.badPassed > 0 {
		t.Errorf("%d bad approvals passed", result.badPassed)
	}
	return result
}

// dropsNoApproval fails the test unless every approval during the change gets the right verdict.
// One of the approvers is in the outage group, so a single unanswered call lets a bad approval pass.
func (c *cluster) dropsNoApproval(t *testing.T, change func()) {
	t.Helper()
	eventually(t, func() error { return c.approvalsJudged(t.Context()) })
	approvals := c.startStream(t, controlplane.Approver("alice"), controlplane.Approver("bob"), controlplane.Approver("carol", outageGroup))
	change()
	if faults := approvals.finish(t).faults; len(faults) > 0 {
		t.Errorf("approvals failed, first:\n%v", errors.Join(faults[:min(len(faults), 5)]...))
	}
}
