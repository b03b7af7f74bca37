// Package cli is the command line: one file a command, and a few for what commands share.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/csrgate/csrgate/internal/version"
)

// The exit statuses.
const (
	exitPassed    = 0
	exitRefused   = 1
	exitCannotRun = 2
)

// errRefused ends a command that ran, and has reported that something was refused or failed.
var errRefused = errors.New("something was refused or failed")

// Run runs the command line, whose first word is the program, and returns the exit status.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	root := NewCommand()
	program, args := filepath.Base(args[0]), args[1:]
	if strings.HasPrefix(program, kubectlCompleter) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	} else if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl csrgate"}
	}
	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)

	started := false // An error before that is one of usage.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Name() != "serve" {
			collectLessOften()
		}
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	switch cmd, err := root.ExecuteContextC(ctx); {
	case err == nil:
		return exitPassed
	case errors.Is(err, errRefused):
		return exitRefused
	default:
		for line := range strings.Lines("error: " + err.Error()) {
			printLine(streams.ErrOut, "%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
		}
		if !started && cmd != root {
			printLine(streams.ErrOut, "usage: %s %s (see --help)", cmd.Parent().CommandPath(), cmd.Use)
		}
		return exitCannotRun
	}
}

// NewCommand returns csrgate with all its commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "csrgate",
		Short: "Hold every approval of a CertificateSigningRequest to one Rego policy",
		Long: `Hold every approval of a CertificateSigningRequest to one Rego policy.

Exit status: 0 if all was allowed or passed, 1 if something was refused or failed, 2 if the command could not run.`,
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Judge and approve CSRs:", newCheckCommand(), newDescribeCommand(), newApproveCommand(), newDenyCommand(),
		newInventoryCommand(), newTokenCommand(), newRevokeCommand())
	addGroup(root, "Write a policy:", newInitCommand(), newImportCommand(), newTestCommand(), newRulesCommand(), newReplayCommand())
	addGroup(root, "Run the gate:", newServeCommand(), newStatusCommand(), newAuditCommand(), newCertificatesCommand(), newGatherCommand())
	root.AddCommand(newVersionCommand(), newVetCommand())
	addFlagCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// newParentCommand returns a command that only holds others. Unlike cobra's own, it fails on a misspelt subcommand.
func newParentCommand(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name + " COMMAND", Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	parent.AddCommand(subcommands...)
	return parent
}
