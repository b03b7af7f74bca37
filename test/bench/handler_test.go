package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/test/must"
	"github.com/csrgate/csrgate/webhook"
)

// encodingRecorder does the part of auditing that is on the request path and costs most.
type encodingRecorder struct{}

func (encodingRecorder) Record(entry audit.Entry) { _, _ = audit.Line(entry) }

// BenchmarkHandler is the request path without TLS or a cluster, for profiling:
//
//	go test ./test/bench -bench Handler -cpuprofile cpu.pprof
func BenchmarkHandler(b *testing.B) {
	store := inventory.NewStore()
	for i := range usualNodes {
		store.SetNode(inventory.NewNode(node(i)))
	}
	defaults := must.Get(policy.Load(nil, nil))
	handler := webhook.New(webhook.Options{Gate: &gate.Gate{Inventory: store}, Policy: func() *policy.Policy { return defaults }, Recorder: encodingRecorder{}})

	for _, k := range kinds() {
		if !k.allowed {
			continue
		}
		w := must.Get((&bench{nodes: usualNodes}).newWorkload(b.Context(), k))
		w.csrs = w.csrs[:500]
		reviews := must.Get(w.reviews(0))
		b.Run(k.name, func(b *testing.B) {
			b.ReportAllocs()
			request := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/approval?timeout=10s", nil)
			for i := 0; b.Loop(); i++ {
				review, answer := reviews[i%len(reviews)], httptest.NewRecorder()
				request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(review)), int64(len(review))
				if handler.ServeHTTP(answer, request); !bytes.Contains(answer.Body.Bytes(), []byte(`"allowed":true`)) {
					b.Fatal(answer.Body)
				}
			}
		})
	}
}
