package policy

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/open-policy-agent/opa/v1/topdown"
)

const (
	// MaxEvaluationTime bounds one evaluation.
	MaxEvaluationTime = time.Second
	// MaxEvaluationBytes bounds how far the heap may grow under a long evaluation. A runaway rule could otherwise get
	// the process killed well within its time, and where the webhook fails open that would approve.
	MaxEvaluationBytes = 64 << 20

	watchInterval = 10 * time.Millisecond
)

var errOutOfTime = errors.New("the time for this decision ran out")

// watchdog cancels an evaluation that takes too much time or memory. One that ends within watchInterval costs a timer.
type watchdog struct {
	cancel  topdown.Cancel
	timer   *time.Timer
	stopped atomic.Bool
	cause   atomic.Pointer[error]
}

func startWatchdog(ctx context.Context) *watchdog {
	w := &watchdog{cancel: topdown.NewCancel()}
	w.timer = time.AfterFunc(watchInterval, func() {
		if cause := w.watch(ctx); cause != nil {
			w.cause.Store(&cause)
			w.cancel.Cancel()
		}
	})
	return w
}

func (w *watchdog) watch(ctx context.Context) error {
	deadline := time.Now().Add(MaxEvaluationTime - watchInterval)
	for lowest := heapBytes(); !w.stopped.Load(); time.Sleep(watchInterval) {
		heap := heapBytes()
		switch lowest = min(lowest, heap); {
		case ctx.Err() != nil:
			return errOutOfTime
		case time.Now().After(deadline):
			return fmt.Errorf("evaluation ran past the limit of %v", MaxEvaluationTime)
		case heap-lowest > MaxEvaluationBytes:
			return fmt.Errorf("evaluation ran past the limit of %d MiB of memory", MaxEvaluationBytes>>20)
		}
	}
	return nil
}

// stop ends the watch, and returns why the evaluation was cancelled, if it was.
func (w *watchdog) stop() error {
	w.timer.Stop()
	w.stopped.Store(true)
	if cause := w.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
