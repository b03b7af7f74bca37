package cli

import "github.com/spf13/cobra"

func approvingCommands() []*cobra.Command {
	return []*cobra.Command{
		newCheckCommand(),
		newApproveCommand(),
		newInventoryCommand(),
	}
}
