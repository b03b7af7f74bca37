package integration

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/csrgate/csrgate/test/controlplane"
)

// apiLink is the way from csrgate to the API server, with faults to switch on. Give its URL to GateOptions.APIServer.
type apiLink struct {
	*httptest.Server
	fault   atomic.Pointer[linkFault]
	flowing sync.RWMutex
}

// A linkFault may hold a request up. It returns the HTTP status to fail it with, or 0 to pass it on.
type linkFault func(*http.Request) int

func newAPILink(t *testing.T) *apiLink {
	t.Helper()
	target, err := url.Parse(cluster.URL)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: cluster.CA.Pool()}, ForceAttemptHTTP2: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0)

	link := &apiLink{}
	proxy.ModifyResponse = func(response *http.Response) error {
		if isWatch(response.Request) {
			response.Body = stallable{response.Body, &link.flowing}
		}
		return nil
	}
	link.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := link.fault.Load(); fault != nil {
			if status := (*fault)(r); status != 0 {
				http.Error(w, "injected fault", status)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	link.EnableHTTP2, link.Config.ErrorLog = true, proxy.ErrorLog
	link.TLS = &tls.Config{Certificates: cluster.CA.Issue(controlplane.Person("link"), "127.0.0.1").TLS()}
	link.StartTLS()
	t.Cleanup(link.Close)
	return link
}

// inject applies the fault to every new request, until it is mended.
func (l *apiLink) inject(fault linkFault) (mend func()) {
	l.fault.Store(&fault)
	return func() { l.fault.Store(nil) }
}

// stallWatches keeps watches open and silent, so that csrgate cannot tell that its caches are behind.
func (l *apiLink) stallWatches() (mend func()) {
	l.flowing.Lock()
	return l.flowing.Unlock
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

type stallable struct {
	io.ReadCloser
	flowing *sync.RWMutex
}

func (s stallable) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	s.flowing.RLock()
	defer s.flowing.RUnlock()
	return n, err
}
