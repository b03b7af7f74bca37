package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A command keeps little and allocates much, so it collects garbage less often than Go's default of 100 would have it.
// At firstGCPercent the first collection comes at 32 MiB, which a short command never reaches.
const firstGCPercent, gcPercent = 800, 200

// collectLessOften is not for serve, which it would cost 17 MiB with 5,000 Nodes.
func collectLessOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(firstGCPercent)
		runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, gcPercent)
	}
}
