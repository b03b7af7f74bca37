package audit_test

import (
	"context"
	"testing"
	"testing/synctest"

	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/csrgate/csrgate/internal/audit"
)

func TestTheLeadersWatchConfirmsOnlyTheRequestThatItHasSeenPending(t *testing.T) {
	type leader struct {
		*scene
		watched *audit.WatchedRequests
		resign  func()
	}
	for _, c := range []struct {
		name          string
		before        func(leader)
		review        func(*audit.Entry)
		reads, events int
	}{
		{name: "the same request needs no call", events: 1},
		{name: "another uid", review: func(e *audit.Entry) { e.Request.CSR.Metadata.UID = "invented" }, reads: 1},
		{name: "another requester", review: func(e *audit.Entry) { e.Request.CSR.Spec.Username = "mallory" }, reads: 1},
		{name: "another name", review: func(e *audit.Entry) { e.Decision.CSR = "csr-2" }, reads: 1, events: 1},
		{name: "a review that was cut short", review: func(e *audit.Entry) { e.Request.CSR.Spec.Request = nil }, reads: 1, events: 1},
		{name: "a deleted request", before: func(l leader) { l.watched.Remove("uid-1") }, reads: 1, events: 1},
		{name: "a replica that no longer leads", before: func(l leader) { l.resign() }, reads: 1, events: 1},
		{name: "a denied request", reads: 1, events: 1, before: func(l leader) {
			l.stored.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateDenied}}
			l.watched.Put("uid-1", l.stored)
		}},
	} {
		// The stand-in API server gives its one CSR under any name.
		play(t, c.name, nil, func(s *scene) {
			leading, resign := context.WithCancel(s.Context())
			defer resign()
			watched := s.Events.NewWatchedRequests()
			go func() { _ = watched.Run(leading) }()
			if watched.Put("uid-1", s.stored); c.before != nil {
				c.before(leader{s, watched, resign})
			}
			synctest.Wait()
			review := s.refusal()
			if c.review != nil {
				c.review(&review)
			}
			s.Record(review)
			if s.want(1, c.events); int(s.reads.Load()) != c.reads {
				s.Errorf("the request was read %d times, want %d", s.reads.Load(), c.reads)
			}
		})
	}
}
