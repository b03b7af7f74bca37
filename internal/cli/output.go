package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/csrgate/csrgate/internal/gate"
	"github.com/csrgate/csrgate/internal/text"
)

const (
	// maxCellBytes keeps one long name from stretching a whole table.
	maxCellBytes = 100
	maxLineBytes = 4096
)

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
	encoded, err := text.IndentedJSON(value)
	if err == nil {
		_, err = w.Write(encoded)
	}
	return err
}

// printLine writes one line, whose arguments may hold anyone's text.
func printLine(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, text.Printable(fmt.Sprintf(format, args...), maxLineBytes))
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

func rowsOf[Item any](items []Item, row func(Item) []string) [][]string {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return rows
}

func shortSigner(signer string) string {
	return text.Printable(strings.TrimPrefix(signer, "kubernetes.io/"), gate.MaxNameBytes)
}
