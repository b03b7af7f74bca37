package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/csrgate/csrgate/internal/version"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "csrgate", version.Version)
			return err
		},
	}
}
