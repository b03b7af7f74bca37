package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// readInput hands read the file, or for - standard input, and names it in any error.
func readInput(cmd *cobra.Command, path string, read func(io.Reader) error) error {
	input, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		input, name = file, path
	}
	if err := read(input); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
