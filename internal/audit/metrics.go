package audit

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/gate"
)

// SignerLabels are the values that SignerLabel gives.
func SignerLabels() []string { return []string{"client", "node-client", "serving", "other"} }

// SignerLabel names a signer in metrics. Requesters choose signer names, so these must not become series.
func SignerLabel(signer string) string {
	switch signer {
	case csr.ClientSigner:
		return "client"
	case csr.NodeClientSigner:
		return "node-client"
	case csr.ServingSigner:
		return "serving"
	default:
		return "other"
	}
}

type decisionMetrics struct {
	decisions, findings *prometheus.CounterVec
	duration            prometheus.Histogram
}

func newDecisionMetrics(registry prometheus.Registerer) *decisionMetrics {
	metrics := promauto.With(registry)
	m := &decisionMetrics{
		decisions: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "csrgate_decisions_total", Help: "Reviews answered, by kind of signer and outcome.",
		}, []string{"signer", "outcome"}),
		findings: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "csrgate_rule_findings_total", Help: "Decisions in which a rule refused, warned or was waived.",
		}, []string{"rule", "outcome"}),
		duration: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "csrgate_decision_duration_seconds", Help: "Time from a review's arrival to its answer.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 3, 11),
		}),
	}
	// A series that first appears at 1 shows no increase.
	for _, signer := range SignerLabels() {
		for _, outcome := range []gate.Outcome{gate.Allowed, gate.Warned, gate.Refused, gate.Error} {
			m.decisions.WithLabelValues(signer, string(outcome))
		}
	}
	return m
}

func (m *decisionMetrics) observe(d *gate.Decision, elapsed time.Duration) {
	m.decisions.WithLabelValues(SignerLabel(d.Signer), string(d.Outcome())).Inc()
	m.duration.Observe(elapsed.Seconds())
	count := func(findings gate.Findings, outcome string) {
		for _, rule := range findings.Rules() {
			m.findings.WithLabelValues(rule, outcome).Inc()
		}
	}
	count(d.Violations, string(gate.Refused))
	count(d.Warnings, string(gate.Warned))
	count(d.Waived, "waived")
}
