package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/test/controlplane"
)

// runAs runs csrgate to its end as the client's user.
func runAs(t *testing.T, client *controlplane.Client, stdin string, args ...string) (stdout, stderr string, exit int) {
	t.Helper()
	binary, err := cluster.Binary()
	check(t, err)
	var out, errOut bytes.Buffer
	command := client.Command(t.Context(), binary, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &errOut
	_ = command.Run()
	return out.String(), errOut.String(), command.ProcessState.ExitCode()
}

// commandSays returns all that csrgate prints, and an error unless it exits so and prints the words.
// They may be written with or without the padding of tables.
func commandSays(t *testing.T, client *controlplane.Client, stdin, args string, exit int, words ...string) (string, error) {
	t.Helper()
	stdout, stderr, got := runAs(t, client, stdin, strings.Fields(args)...)
	printed := stdout + stderr
	if got != exit {
		return printed, fmt.Errorf("csrgate %s exits with %d, want %d:\n%s", args, got, exit, printed)
	}
	return printed, mentions(printed+strings.Join(strings.Fields(printed), " "), words...)
}

// wantRun fails the test where commandSays returns an error.
func wantRun(t *testing.T, client *controlplane.Client, stdin, args string, exit int, words ...string) string {
	t.Helper()
	printed, err := commandSays(t, client, stdin, args, exit, words...)
	check(t, err)
	return printed
}

// wantCommand is wantRun for the administrator, with no input.
func wantCommand(t *testing.T, args string, exit int, words ...string) string {
	t.Helper()
	return wantRun(t, cluster.Admin, "", args, exit, words...)
}

// settingsDir makes a policy that has only settings.
func settingsDir(t *testing.T, settings string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "settings.yaml"), []byte(settings), 0o600))
	return dir
}
