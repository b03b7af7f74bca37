package server

import (
	"os"
	"runtime/debug"
)

// tuneGC trades a little memory for much less collecting, unless the operator has set GOGC.
func tuneGC() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(200)
	return func() { debug.SetGCPercent(before) }
}
