package vetting

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/text"
)

const (
	// Command is the hidden command that calls Serve.
	Command = "vet-proposal"
	// MaxBytes bounds the child's memory, on Linux. A policy at the limits of size takes about half.
	MaxBytes = 128 << 20
	// MaxCPUTime bounds the child's CPU time, on Linux. Unlike a deadline, it does not depend on how busy the machine is.
	MaxCPUTime = 15 * time.Second

	// maxWallTime ends a child that gets no CPU time. That says nothing about the policy.
	maxWallTime = 5 * time.Minute
	// crashStatus is the exit status of a Go program that has run out of memory or stack.
	crashStatus     = 2
	maxRefusalBytes = 4096
)

// Proposal is a policy, and what to try it on.
type Proposal struct {
	Files     policy.Files
	Platforms []string
	Nodes     []inventory.Facts
}

// request is what the child reads.
type request struct {
	Proposal
	// Until is when the pre-flight must report what it has found so far. If it is zero, there is no pre-flight.
	Until time.Time
}

// report is how far the child has come. It writes one after each step, so the last one tells in which step it ended.
type report struct {
	Started, Compiled, Tried bool
	Refusal                  string
	Warnings                 []string
}

// outcome is the child's last report, and how it ended.
type outcome struct {
	report
	cpuTime time.Duration
	// err is nil, an InvalidError, ErrOverLimit, or a reason for not compiling that the policy had no part in.
	err error
}

func runChild(ctx context.Context, r request) (o outcome) {
	self, err := os.Executable()
	if err != nil {
		return outcome{err: err}
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return outcome{err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, maxWallTime)
	defer cancel()
	var output bytes.Buffer
	child := exec.CommandContext(ctx, self, Command)
	child.Stdin, child.Stdout, child.SysProcAttr = bytes.NewReader(encoded), &output, endsWithParent()
	// One thread leaves the replica a processor, and the soft limit has garbage collected before the hard one is met.
	child.Env = []string{"GOMAXPROCS=1", "GOGC=400", fmt.Sprintf("GOMEMLIMIT=%d", MaxBytes*2/3)}
	runtime.LockOSThread() // The thread must outlive the child.
	err = child.Run()
	runtime.UnlockOSThread()
	if child.ProcessState == nil {
		return outcome{err: fmt.Errorf("starting the process that checks it: %w", err)}
	}

	for reports, next := json.NewDecoder(&output), (report{}); reports.Decode(&next) == nil; {
		o.report = next
	}
	o.cpuTime = child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	switch {
	case o.Compiled:
	case o.Refusal != "":
		o.err = InvalidError{errors.New(o.Refusal)}
	case o.cpuTime > MaxCPUTime*9/10: // The kernel's account and its limit differ a little.
		o.err = fmt.Errorf("%w of %v of CPU time", ErrOverLimit, MaxCPUTime)
	case o.Started && child.ProcessState.ExitCode() == crashStatus:
		o.err = fmt.Errorf("%w of %d MiB of memory", ErrOverLimit, MaxBytes>>20)
	default:
		o.err = fmt.Errorf("the process that checks it ended early: %w", cmp.Or(context.Cause(ctx), err, io.ErrUnexpectedEOF))
	}
	return o
}

// Preflight tries a compiled policy on a sample of Nodes, and returns warnings for its author.
type Preflight func(ctx context.Context, p *policy.Policy, nodes []inventory.Facts) []string

// Serve is the child's side. The process must exit when it returns.
func Serve(ctx context.Context, in io.Reader, out io.Writer, preflight Preflight) error {
	time.AfterFunc(maxWallTime, func() { os.Exit(1) })
	var r request
	reports := json.NewEncoder(out)
	if err := cmp.Or(limitMemory(MaxBytes), limitCPU(MaxCPUTime), json.NewDecoder(in).Decode(&r)); err != nil {
		return err
	}
	if err := reports.Encode(report{Started: true}); err != nil {
		return err
	}
	p, err := load(r.Files, r.Platforms)
	if err != nil {
		return reports.Encode(report{Refusal: text.Printable(strings.ReplaceAll(err.Error(), "\n", "; "), maxRefusalBytes)})
	}
	if err := reports.Encode(report{Compiled: true}); err != nil || r.Until.IsZero() {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, r.Until)
	defer cancel()
	return reports.Encode(report{Compiled: true, Tried: true, Warnings: preflight(ctx, p, r.Nodes)})
}

// load is policy.Load without its deadline, which a busy machine could make a good policy miss.
func load(files policy.Files, platforms []string) (*policy.Policy, error) {
	program, err := policy.Compile(files, policy.Debug{})
	if err != nil {
		return nil, err
	}
	return program.Configure(platforms)
}
