package server

import (
	"context"

	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/lookback"
	"github.com/csrgate/csrgate/internal/mirror"
)

// lookBack returns the leader's duties towards CSRs that others approve.
func (r *replica) lookBack() []duty {
	options := lookback.Options{
		// The Store answers even while a watch is cut, and Service ranges, all that is asked of it, hardly change.
		Gate:     &gate.Gate{Inventory: r.cluster.Store},
		Policies: r.policy,
		List: func(ctx context.Context, put func(string, *mirror.CSR)) error {
			return mirror.CSRs(r.cluster.Client, mirror.Options[*mirror.CSR]{Put: put}).Load(ctx)
		},
		Auditor:  r.auditor,
		Registry: r.registry,
	}
	return []duty{func() clerk { return lookback.New(options) }}
}
