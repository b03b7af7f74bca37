package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// decisions compares csrgate as shipped with a stock OPA server and a handler that does nothing.
func (b *bench) decisions(ctx context.Context) error {
	sample, err := b.newWorkload(ctx, servingAllowed())
	if err != nil {
		return err
	}
	reviews, err := sample.reviews(0)
	if err != nil {
		return err
	}
	fmt.Printf("\nDecisions: %d Nodes, %d namespaces and role bindings, %d connections, serving reviews of %d bytes, median of %d rounds. Each cell is csrgate / OPA = ratio.\n",
		b.nodes, namespaces, connections, len(reviews[0]), b.rounds)
	fmt.Printf("%-22s %-22s %-24s %-24s %-24s %s\n", "", "CPU (µs)", "decisions/s", "p50 (µs)", "p99 (µs)", "idle handler's CPU (µs)")
	for _, k := range kinds() {
		w, err := b.newWorkload(ctx, k)
		if err != nil {
			return err
		}
		f, err := b.compare(ctx, w, b.csrgate, b.opa, b.idle)
		if err != nil {
			return err
		}
		fmt.Printf("%-22s %-22s %-24s %-24s %-24s %.0f\n", w.name, ratio(micros(f[0].cpu), micros(f[1].cpu)), ratio(f[0].perSecond, f[1].perSecond),
			ratio(micros(f[0].p50), micros(f[1].p50)), ratio(micros(f[0].p99), micros(f[1].p99)), micros(f[2].cpu))
	}
	own, ownErr := peakMiB(b.csrgate.process.PID())
	peer, peerErr := peakMiB(b.opa.process.PID())
	fmt.Println("Peak resident memory, start-up included (MiB):", ratio(own, peer))
	return errors.Join(ownErr, peerErr)
}

func micros(d time.Duration) float64 { return d.Seconds() * 1e6 }

func ratio(own, yardstick float64) string {
	return fmt.Sprintf("%.0f / %.0f = %.2f", own, yardstick, own/yardstick)
}
