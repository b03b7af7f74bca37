// Package vetting compiles each policy in a child process with limits, before the replica has anything to do with it.
//
// Whoever reaches the webhook's port can propose Rego, and whoever edits the policy can store any. Compiling it must not
// be able to take down the replica, because some approvals pass when no replica answers.
package vetting

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/csrgate/csrgate/internal/policy"
)

// minCPUTime is how much CPU time the child must have had before a timeout counts against the policy.
const minCPUTime = time.Second

// InvalidError says what is wrong with a policy. Trying again cannot help.
type InvalidError struct{ error }

// ErrOverLimit says that the child ran out of memory or CPU time while it compiled.
var ErrOverLimit = errors.New("it does not compile within the limit")

var (
	errBusy        = errors.New("the replica is busy loading a policy")
	errInterrupted = errors.New("the replica began to load a policy")
)

// Vetter compiles one policy at a time, which bounds the memory of a replica and its child together.
type Vetter struct {
	slot *semaphore.Weighted
	// compiled is the last proposal that the child compiled. program returns the Rego that this process last compiled.
	// The slot guards both.
	compiled *Proposal
	program  func() (*policy.Program, error)

	mu sync.Mutex
	// loading says that Load holds the slot or waits for it.
	loading bool
	// interrupt ends the review that holds the slot.
	interrupt context.CancelCauseFunc
}

// New returns a Vetter. It starts to compile the built-in rules, which need no vetting, and are all that most policies have.
func New() *Vetter {
	builtIn := sync.OnceValues(func() (*policy.Program, error) { return policy.Compile(nil, policy.Debug{}) })
	go func() { _, _ = builtIn() }()
	return &Vetter{slot: semaphore.NewWeighted(1), program: builtIn, interrupt: func(error) {}}
}

// Load compiles a policy in the child and, if that works, in this process. It interrupts a review, and so never waits for one.
// Only one call may run at a time.
func (v *Vetter) Load(ctx context.Context, files policy.Files, platforms []string) (*policy.Policy, error) {
	v.setLoading(true)
	defer v.setLoading(false)
	if err := v.slot.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer func() {
		go func() {
			debug.FreeOSMemory() // The next child needs the room.
			v.slot.Release(1)
		}()
	}()
	// The replica that has reviewed an edit is about to load the same files.
	if last := v.compiled; last == nil || !slices.Equal(last.Files, files) || !slices.Equal(last.Platforms, platforms) {
		if o := v.runChild(ctx, request{Proposal: Proposal{Files: files, Platforms: platforms}}); o.err != nil {
			return nil, o.err
		}
	}
	program, err := v.program()
	if err == nil {
		program, err = program.Recompile(files)
	}
	if err != nil {
		return nil, err
	}
	v.program = func() (*policy.Program, error) { return program, nil }
	return program.Configure(platforms)
}

// runChild needs the slot.
func (v *Vetter) runChild(ctx context.Context, r request) outcome {
	o := runChild(ctx, r)
	if o.Compiled {
		v.compiled = &Proposal{Files: r.Files, Platforms: r.Platforms}
	}
	return o
}

func (v *Vetter) setLoading(loading bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.loading = loading; loading {
		v.interrupt(errInterrupted)
	}
}

// Review returns an error for a policy that replicas could not load, and otherwise warnings for its author.
// The context must have a deadline.
func (v *Vetter) Review(ctx context.Context, proposal Proposal) (warnings []string, err error) {
	o := v.review(ctx, proposal)
	for errors.Is(o.err, errInterrupted) {
		o = v.review(ctx, proposal)
	}
	switch _, invalid := errors.AsType[InvalidError](o.err); {
	case invalid || errors.Is(o.err, ErrOverLimit):
		return nil, o.err
	case errors.Is(o.err, context.DeadlineExceeded) && o.cpuTime >= minCPUTime:
		return nil, errors.New("it was still compiling at the API server's timeout: see whether csrgate test can load it, and if so try again")
	case o.err != nil: // Like the webhook entry, this fails open. Each replica checks the policy again before it loads it.
		return []string{"csrgate could not check this policy: " + o.err.Error()}, nil //nolint:nilerr // It is a warning.
	case !o.Tried:
		return []string{fmt.Sprintf("the pre-flight did not end within the API server's timeout and %d MiB of memory: run csrgate test on this policy", MaxBytes>>20)}, nil
	default:
		return o.Warnings, nil
	}
}

func (v *Vetter) review(ctx context.Context, proposal Proposal) outcome {
	deadline, _ := ctx.Deadline()
	waiting, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	if v.slot.Acquire(waiting, 1) != nil {
		return outcome{err: errBusy}
	}
	defer v.slot.Release(1)

	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	v.mu.Lock()
	if v.interrupt = interrupt; v.loading {
		interrupt(errInterrupted)
	}
	v.mu.Unlock()
	o := v.runChild(ctx, request{Proposal: proposal, Until: deadline.Add(-time.Second)})
	if errors.Is(context.Cause(ctx), errInterrupted) && !o.Tried && o.Refusal == "" {
		o.err = errInterrupted
	}
	return o
}
