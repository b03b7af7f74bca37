package cli

import "github.com/spf13/cobra"

func operatingCommands() []*cobra.Command {
	return []*cobra.Command{
		newServeCommand(),
		newStatusCommand(),
		newAuditCommand(),
		newGatherCommand(),
	}
}
