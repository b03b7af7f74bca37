package audit

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/kube/watcher"
)

// maxWatched bounds WatchedRequests. A review of any other request is confirmed by reading that request.
const maxWatched = 20000

// WatchedRequests lets the leader confirm reviews from its watch, which halves the API calls of a refusal.
// It is a controller.Controller that only holds a digest of each pending request.
type WatchedRequests struct {
	events *Events

	mu    sync.Mutex
	byUID map[string][sha256.Size]byte
}

// NewWatchedRequests returns a WatchedRequests that the Events use for as long as it runs.
func (e *Events) NewWatchedRequests() *WatchedRequests {
	return &WatchedRequests{events: e, byUID: map[string][sha256.Size]byte{}}
}

// Put takes a new or changed request.
func (w *WatchedRequests) Put(uid string, request *watcher.CSR) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if csr.StateOf(request) != csr.Pending {
		delete(w.byUID, uid)
	} else if len(w.byUID) < maxWatched {
		w.byUID[uid] = requestDigest(csr.KeyOf(request), specDigest(csr.FromKubernetes(request)))
	}
}

// Remove takes the uid of a deleted request.
func (w *WatchedRequests) Remove(uid string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byUID, uid)
}

// Current does nothing: a request that was real before the watch was cut is no forgery.
func (*WatchedRequests) Current(bool) {}

// Run confirms reviews until the context ends.
func (w *WatchedRequests) Run(ctx context.Context) error {
	w.events.watched.Store(w)
	<-ctx.Done()
	w.events.watched.CompareAndSwap(w, nil)
	return nil
}

func (w *WatchedRequests) has(key string, claim *Claim) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byUID[claim.UID] == requestDigest(key, claim.Spec)
}

// requestDigest stands for both the name and the spec. The name is not kept, since a requester can make it a megabyte long.
func requestDigest(key string, spec [sha256.Size]byte) [sha256.Size]byte {
	return sha256.Sum256(append(spec[:], key...))
}
