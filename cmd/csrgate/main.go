// Command csrgate holds every approval of a CertificateSigningRequest to one Rego policy.
package main

import (
	"context"
	"os"
	"runtime/debug"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/csrgate/csrgate/internal/cli"
)

// gcPercent is above Go's 100, because a command keeps little and allocates much. Otherwise the garbage collector would run
// every hundred decisions.
const gcPercent = 200

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	os.Exit(cli.Run(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
