// Command backlog times the clearing of a backlog beside a yardstick, in one run on a real control plane.
//
//	go run ./test/bench/backlog [-rounds 5] [-scale 10]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/csrgate/csrgate/test/controlplane"
)

func main() {
	rounds := flag.Int("rounds", 5, "how many rounds of the small backlog to take the median of")
	scale := flag.Int("scale", 10, "how many times as large the second backlog is, or 0 for none")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, max(1, *rounds), *scale)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "backlog:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds, scale int) error {
	cluster, err := controlplane.Start(ctx, controlplane.Options{NoControllerManager: true})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	names, err := controlplane.StartDNS()
	if err != nil {
		return err
	}
	defer names.Stop()
	b := &backlog{cluster: cluster, dns: names}
	if err := errors.Join(b.growTo(ctx, 1), b.compare(ctx, rounds), b.lateNodes(ctx)); err != nil || scale <= 1 {
		return err
	}
	return errors.Join(b.growTo(ctx, scale), b.compare(ctx, 1))
}

// compare has each way clear the same backlog, in alternating rounds. The first is the yardstick.
func (b *backlog) compare(ctx context.Context, rounds int) error {
	ways := []way{
		{"8 writers, through the webhook", &controlplane.GateOptions{Settings: settings}, b.writers},
		{"8 writers, no webhook", nil, b.writers},
		{"serve --auto-approve from its start, no webhook", &controlplane.GateOptions{Settings: settings, Values: approverAlone}, startReplica},
		{"the same, through the webhook", approving(), startReplica},
		{"the same, 10 ms from the API server", approvingFromAfar(), startReplica},
		{"through the webhook, on DNS in place of ranges", approvingByDNS(b.dns), startReplica},
		{"csrgate approve --all, through the webhook", &controlplane.GateOptions{Settings: settings}, b.command},
	}
	times := make([][]time.Duration, len(ways))
	for range rounds {
		for i, w := range ways {
			elapsed, err := b.time(ctx, w)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			times[i] = append(times[i], elapsed)
		}
	}
	fmt.Printf("\n%d good serving CSRs among %d bad ones, median of %d:\n", b.good, b.bad, rounds)
	for i, w := range ways {
		fmt.Printf("  %-48s %7.2f s  %5.2f times\n", w.name, median(times[i]).Seconds(), median(times[i]).Seconds()/median(times[0]).Seconds())
	}
	return nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
