// Command bench measures csrgate beside a yardstick, in one run on a real control plane. It needs Linux.
//
//	go run ./test/bench [decisions] [scale] [entrypoints] [revocations] [certificaterequests] [commands]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"github.com/csrgate/csrgate/test/controlplane"
)

// bench is what the sections share.
type bench struct {
	cluster *controlplane.Cluster
	gate    *controlplane.Gate
	// nodes is how many Nodes the cluster has.
	nodes  int
	rounds int
	// csrgate, opa and idle answer the same reviews.
	csrgate, opa, idle *server
}

func main() {
	rounds := flag.Int("rounds", 5, "how many alternating rounds to take the median of")
	idle := flag.String("serve-idle", "", "be the handler that does nothing, with the tls.crt and tls.key of this directory")
	listen := flag.String("listen", "", "HOST:PORT for -serve-idle")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *idle != "" {
		err = serveIdle(*listen, *idle)
	} else {
		err = run(ctx, *rounds, flag.Args())
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int, chosen []string) error {
	wanted := func(section string) bool { return len(chosen) == 0 || slices.Contains(chosen, section) }
	// The other sections have control planes of their own.
	large := slices.ContainsFunc([]string{"decisions", "entrypoints", "certificaterequests", "scale"}, wanted)
	cluster, err := controlplane.Start(ctx, controlplane.Options{NoControllerManager: true})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	b := &bench{cluster: cluster, rounds: rounds}
	defer b.stopServers(ctx)

	// The order lets the cluster only grow.
	steps := []struct {
		wanted bool
		run    func(context.Context) error
	}{
		{true, b.startServers},
		{wanted("revocations"), b.revocations},
		{wanted("commands"), b.commands},
		{wanted("scale"), func(ctx context.Context) error { return b.scale(ctx, 50) }},
		{large, b.addTenants},
		{large, func(ctx context.Context) error { return b.growTo(ctx, usualNodes) }},
		{wanted("decisions"), b.decisions},
		{wanted("entrypoints"), b.entrypoints},
		{wanted("certificaterequests"), b.certificateRequests},
		{wanted("scale"), func(ctx context.Context) error { return b.scale(ctx, usualNodes) }},
		{wanted("scale"), b.heavyPolicy},
		{wanted("scale"), b.heartbeats},
		{wanted("scale"), func(ctx context.Context) error { return b.scale(ctx, 10*usualNodes) }},
	}
	for _, step := range steps {
		if step.wanted {
			if err := step.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
