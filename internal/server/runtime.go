package server

import (
	"os"
	"runtime"
	"runtime/debug"
)

// defaultMemoryLimit is the GOMEMLIMIT that the chart derives from its default memory limit.
const defaultMemoryLimit = 144 << 20

// tuneRuntime sets what the environment does not.
func tuneRuntime() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(defaultMemoryLimit)
	}
	runtime.MemProfileRate = 0 // A replica serves no profiles, and their samples would take 2 MiB.
}
