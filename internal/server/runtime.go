package server

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// defaultMemoryLimit is the GOMEMLIMIT that the chart derives from its default memory limit.
	defaultMemoryLimit = 144 << 20
	// gcPercent is Go's default. The higher one of the commands would cost 17 MiB with 5,000 Nodes, and save little time.
	gcPercent = 100
)

// tuneRuntime sets what the environment does not.
func tuneRuntime() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(defaultMemoryLimit)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	runtime.MemProfileRate = 0 // A replica serves no profiles, and their samples would take 2 MiB.
}
