package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/csrgate/csrgate/internal/text"
)

// maxCellBytes keeps one long name from stretching a whole table.
const maxCellBytes = 100

// format is the value of -o.
type format string

const (
	tableFormat format = "table"
	jsonFormat  format = "json"
)

func addOutputFlag(cmd *cobra.Command) *format {
	f := tableFormat
	cmd.Flags().VarP(&f, "output", "o", "table or json")
	return &f
}

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != tableFormat && *f != jsonFormat {
		return errors.New("want table or json")
	}
	return nil
}

func printJSON[T any](w io.Writer, value T) error {
	encoded, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err == nil {
		_, err = w.Write(append(text.EscapeJSON(encoded), '\n'))
	}
	return err
}

// printTable lines up the rows under the header, as kubectl does. Cells may hold anyone's text.
func printTable(w io.Writer, header []string, rows [][]string) error {
	return startTable(w)(append([][]string{header}, rows...))
}

// startTable returns a function that prints more rows, in columns at least as wide as before.
func startTable(w io.Writer) func(rows [][]string) error {
	buffered := bufio.NewWriter(w)
	table := printers.GetNewTabWriter(buffered)
	return func(rows [][]string) error {
		for _, row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = text.Printable(cmp.Or(cell, "-"), maxCellBytes)
			}
			_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
		}
		return errors.Join(table.Flush(), buffered.Flush())
	}
}
