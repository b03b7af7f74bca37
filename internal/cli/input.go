package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

var errNoLog = errors.New("the input has no decision of csrgate: want what kubectl logs --tail=-1 prints for its pods, neither compressed nor reformatted")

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
