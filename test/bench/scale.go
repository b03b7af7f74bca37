package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/csrgate/csrgate/internal/policy"
)

// scale measures an allowed serving request with that many Nodes. OPA keeps its usualNodes, as a steady yardstick.
func (b *bench) scale(ctx context.Context, nodes int) error {
	if err := b.growTo(ctx, nodes); err != nil {
		return err
	}
	return b.cost(ctx, fmt.Sprintf("%d Nodes", nodes))
}

func (b *bench) cost(ctx context.Context, condition string) error {
	if err := b.restart(ctx); err != nil {
		return err
	}
	w, err := b.newWorkload(ctx, servingAllowed())
	if err != nil {
		return err
	}
	f, err := b.compare(ctx, w, b.csrgate, b.opa)
	if err != nil {
		return err
	}
	peak, err := peakMiB(b.csrgate.process.PID())
	fmt.Printf("\nScale, %s: CPU (µs) csrgate / OPA = %s; peak %.0f MiB\n", condition, ratio(micros(f[0].cpu), micros(f[1].cpu)), peak)
	return err
}

func (b *bench) heavyPolicy(ctx context.Context) error {
	settings, err := heavySettings()
	if err == nil {
		err = b.gate.SetPolicy(ctx, map[string]string{policy.SettingsFile: settings})
	}
	if err == nil {
		err = b.cost(ctx, fmt.Sprintf("%d Nodes, each in the inventory, every profile, 200 exceptions", b.nodes))
	}
	if err != nil {
		return err
	}
	return b.gate.SetPolicy(ctx, nil)
}

func heavySettings() (string, error) {
	profiles, err := policy.Profiles()
	var s strings.Builder
	s.WriteString("profiles:\n")
	for _, profile := range profiles {
		fmt.Fprintf(&s, "- %s\n", profile.Name)
	}
	s.WriteString("nodes:\n  inventory:\n")
	for i := range usualNodes {
		fmt.Fprintf(&s, "  - {name: %s, addresses: [%s]}\n", nodeName(i), strings.Join(nodeAddresses(i), ", "))
	}
	s.WriteString("exceptions:\n")
	for i := range 200 {
		fmt.Fprintf(&s, `- {name: agent-%[1]d, reason: benchmark, waive: [reserved-identity], match: {requester: {users: ["system:node:{node}"]},`+
			` commonName: "system:agent-%[1]d:{node}", organizations: []}}`+"\n", i)
	}
	return s.String(), err
}

// heartbeats measures what a Node's report of no change costs.
func (b *bench) heartbeats(ctx context.Context) error {
	before, err := b.csrgate.cpu()
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":%q}]}}`, time.Now().Format(time.RFC3339))
	if err := inParallel(usualNodes, func(i int) error {
		_, err := b.cluster.Admin.CoreV1().Nodes().Patch(ctx, nodeName(i), types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	}); err != nil {
		return err
	}
	after, err := b.csrgate.cpu()
	const kubeletInterval = 5 * time.Minute
	fmt.Printf("\nHeartbeats: %.0f µs of CPU each, or %.2f%% of a core for %d Nodes that report every %v\n",
		micros(after-before)/usualNodes, 100*float64(after-before)/float64(kubeletInterval), usualNodes, kubeletInterval)
	return err
}
