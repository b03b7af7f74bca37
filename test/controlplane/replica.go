package controlplane

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Replica is one `csrgate serve`. Its Stdout is the decision log.
type Replica struct {
	*Process
	Name string
	// The addresses are HOST:PORT on loopback. Address serves the webhook, with a certificate of Cluster.CA.
	Address, MetricsAddress, HealthAddress string
}

// Ready returns nil if /readyz passes.
func (r *Replica) Ready(ctx context.Context) error {
	_, err := get(ctx, "http://"+r.HealthAddress+"/readyz")
	return err
}

// WaitReady waits until /readyz passes.
func (r *Replica) WaitReady(ctx context.Context) error {
	if err := waitWhileRunning(ctx, func() error { return r.Ready(ctx) }, r.Process); err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", r.Name, err, r.Tail())
	}
	return nil
}

// Metrics returns the page /metrics.
func (r *Replica) Metrics(ctx context.Context) (string, error) {
	return get(ctx, "http://"+r.MetricsAddress+"/metrics")
}

// Metric sums the series of that name which have all the labels, each written as `outcome="refused"`.
func (r *Replica) Metric(ctx context.Context, name string, labels ...string) (float64, error) {
	page, err := r.Metrics(ctx)
	if err != nil {
		return 0, err
	}
	return sumSeries(page, name, labels)
}

// RequestCount is the API server's own count of the requests that have all the labels, each written as `verb="GET"`.
func (c *Cluster) RequestCount(ctx context.Context, labels ...string) (float64, error) {
	page, err := c.Admin.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	return sumSeries(string(page), "apiserver_request_total", labels)
}

func sumSeries(page, name string, labels []string) (sum float64, _ error) {
	for line := range strings.Lines(page) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") || slices.ContainsFunc(labels, lacks) {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum, nil
}

func get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
