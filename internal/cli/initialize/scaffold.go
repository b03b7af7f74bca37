// Package initialize makes the files of a new policy directory.
package initialize

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"path"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/cases"
	"github.com/csrgate/csrgate/policies"
)

//go:embed files
var starters embed.FS

// File is a file to write, named with slashes from the policy's directory.
type File struct {
	Name    string
	Content []byte
}

// Schemas returns this release's JSON schemas.
func Schemas() ([]File, error) { return readDir(policies.FS, "schemas", "schemas") }

// Policy returns a policy whose cases pass, with what editors and Regal need beside it.
func Policy(ctx context.Context) ([]File, error) {
	commented, err := settings()
	if err != nil {
		return nil, err
	}
	files, err := readDir(starters, "files", "")
	if err != nil {
		return nil, err
	}
	var input []byte
	for i, file := range files {
		switch file.Name {
		case "regal.yaml": // Under its real name it would configure Regal for this repository too.
			files[i].Name = ".regal/config.yaml"
		case "cases.yaml":
			if input, err = firstInput(ctx, file); err != nil {
				return nil, err
			}
		}
	}
	schemas, err := Schemas()
	files = append([]File{{policy.SettingsFile, commented}}, files...)
	return append(append(files, File{"input.json", input}), schemas...), err
}

func readDir(source fs.FS, from, to string) ([]File, error) {
	entries, err := fs.ReadDir(source, from)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(entries))
	for i, entry := range entries {
		files[i].Name = path.Join(to, entry.Name())
		if files[i].Content, err = fs.ReadFile(source, path.Join(from, entry.Name())); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// firstInput returns what Rego sees of the first case. Regal's language server completes and evaluates from such a file.
func firstInput(ctx context.Context, file File) ([]byte, error) {
	all, err := cases.Read(file.Name, bytes.NewReader(file.Content))
	if err != nil {
		return nil, err
	}
	defaults, err := policy.Load(nil, nil)
	if err != nil {
		return nil, err
	}
	result, err := cases.NewRunner(defaults).Run(ctx, &all[0])
	if err != nil {
		return nil, err
	}
	input, err := ast.JSON(result.Decision.Input.Value())
	if err != nil {
		return nil, err
	}
	encoded, err := json.MarshalIndent(input, "", "  ")
	return append(encoded, '\n'), err
}
