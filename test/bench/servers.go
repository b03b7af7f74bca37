package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

// server is a process that answers reviews over TLS.
type server struct {
	process *controlplane.Process
	address string
	// path gives the URL path for a signer's reviews.
	path func(signer string) string
	// judges is false for the handler that does nothing.
	judges bool
}

func (b *bench) startGate(ctx context.Context) (err error) {
	if err := b.cluster.InstallCertManagerCRDs(ctx); err != nil {
		return err
	}
	if b.gate, err = b.cluster.InstallGate(ctx, controlplane.GateOptions{Values: "certManager: {enabled: true}"}); err != nil {
		return err
	}
	replica := b.gate.Replica()
	b.csrgate = &server{process: replica.Process, address: replica.Address, path: func(string) string { return "/approval?timeout=10s" }, judges: true}
	return nil
}

func (b *bench) startServers(ctx context.Context) error {
	if err := b.startGate(ctx); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	b.idle = &server{address: b.cluster.FreeAddress(), path: func(string) string { return "/" }}
	b.idle.process = b.cluster.Command("idle", self, "-serve-idle", b.gate.CertDir, "-listen", b.idle.address)
	if err := b.idle.start(ctx); err != nil {
		return err
	}
	return b.startOPA(ctx)
}

// startOPA gives the peer its Nodes whole, as kube-mgmt would, and no decision log.
func (b *bench) startOPA(ctx context.Context) error {
	tools, err := controlplane.Tools("opa")
	if err != nil {
		return err
	}
	root, err := controlplane.Root()
	if err != nil {
		return err
	}
	var data struct {
		Nodes map[string]*corev1.Node `json:"nodes"`
	}
	data.Nodes = map[string]*corev1.Node{}
	for i := range usualNodes {
		data.Nodes[nodeName(i)] = node(i)
	}
	file := filepath.Join(b.cluster.Dir, "nodes.json")
	if err := writeJSON(file, data); err != nil {
		return err
	}
	b.opa = &server{address: b.cluster.FreeAddress(), judges: true, path: func(signer string) string {
		if signer == controlplane.ServingRequest("").Signer {
			return "/"
		}
		return "/v0/data/clients/main"
	}}
	b.opa.process = b.cluster.Command("opa", filepath.Join(tools, "opa"), "run", "--server", "--skip-version-check", "--log-level=error",
		"--addr="+b.opa.address, "--tls-cert-file="+filepath.Join(b.gate.CertDir, "tls.crt"),
		"--tls-private-key-file="+filepath.Join(b.gate.CertDir, "tls.key"), filepath.Join(root, "test", "bench", "peer"), file)
	return b.opa.start(ctx)
}

func (b *bench) stopServers(ctx context.Context) {
	for _, s := range []*server{b.opa, b.idle} {
		if s != nil {
			s.process.Kill()
		}
	}
	if b.gate != nil {
		_ = b.gate.Remove(ctx)
	}
}

func (b *bench) restart(ctx context.Context) error {
	b.csrgate.process.Kill()
	if err := b.csrgate.process.Start(); err != nil {
		return err
	}
	return soon(ctx, func() error { return b.gate.Replica().Ready(ctx) })
}

// beConfirmed has a real approval refused. The replica then logs every review from this address, as it does the API
// server's, although most of the benchmark's CSRs were never filed.
func (b *bench) beConfirmed(ctx context.Context) error {
	csr, err := b.file(ctx, controlplane.Person("dev"), controlplane.ClientRequest("system:dev"))
	if err != nil {
		return err
	}
	return errors.Join(soon(ctx, func() error {
		refusal := b.cluster.Admin.Approve(ctx, csr.Name)
		events, err := b.cluster.Admin.Events(ctx, csr)
		if len(events) == 0 {
			return errors.Join(errors.New("a refusal has no Event"), refusal, err)
		}
		return nil
	}), b.cluster.Admin.CSRs().Delete(ctx, csr.Name, metav1.DeleteOptions{}))
}

// soon is controlplane.Wait for what is being timed.
func soon(ctx context.Context, check func() error) (err error) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if err = check(); err == nil {
			return nil
		}
	}
	return fmt.Errorf("gave up waiting: %w", err)
}

func (s *server) start(ctx context.Context) error {
	if err := s.process.Start(); err != nil {
		return err
	}
	return controlplane.Wait(ctx, func() error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, s.process.Tail())
		}
		return connection.Close()
	})
}

// cpu returns the processor time that the server has used, once it has finished what it does in the background.
func (s *server) cpu() (time.Duration, error) {
	const pause, restless = 100 * time.Millisecond, 2 * time.Millisecond
	for before := -time.Hour; ; time.Sleep(pause) {
		threads, err := procfs.AllThreads(s.process.PID())
		if err != nil {
			return 0, err
		}
		var used time.Duration
		for _, thread := range threads {
			if stat, err := thread.Schedstat(); err == nil {
				used += time.Duration(stat.RunningNanoseconds)
			}
		}
		if used-before < restless {
			return used, nil
		}
		before = used
	}
}

// peakMiB returns the most that has been resident since the process started.
func peakMiB(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}

func serveIdle(address, certDir string) error {
	idle := &http.Server{Addr: address, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "{}")
	})}
	return idle.ListenAndServeTLS(filepath.Join(certDir, "tls.crt"), filepath.Join(certDir, "tls.key"))
}

func writeJSON[T any](file string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(file, encoded, 0o600)
}
