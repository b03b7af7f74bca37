package cli

import "github.com/spf13/cobra"

func authoringCommands() []*cobra.Command {
	return []*cobra.Command{
		newInitCommand(),
		newTestCommand(),
		newRulesCommand(),
		newReplayCommand(),
	}
}
