package integration

import (
	"bytes"
	"os"
	"testing"
)

// Running a Go template makes the linker keep every method of every type, which adds 20 MiB to a replica's memory.
func TestTheBinaryRunsNoTemplates(t *testing.T) {
	path, err := cluster.Binary()
	check(t, err)
	binary, err := os.ReadFile(path)
	check(t, err)
	if bytes.Contains(binary, []byte("text/template.(*state).evalField")) {
		t.Error("text/template is linked in: find out why with go build -ldflags=-dumpdep")
	}
}
