//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// documentedCommands returns the commands in a page's sh blocks, each on one line.
func documentedCommands(t *testing.T, page string) (commands []string) {
	t.Helper()
	text, err := os.ReadFile(inCheckout(t, page))
	check(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			if line = strings.Join(strings.Fields(line), " "); line != "" && line[0] != '#' {
				commands = append(commands, line)
			}
		}
	}
	return commands
}

// documentedCommand returns the first of a page's commands that matches the pattern.
func documentedCommand(t *testing.T, page, pattern string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for _, command := range documentedCommands(t, page) {
		if wanted.MatchString(command) {
			return command
		}
	}
	t.Fatalf("%s has no command that matches %s", page, pattern)
	return ""
}
