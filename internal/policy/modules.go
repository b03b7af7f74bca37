package policy

import (
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"golang.org/x/sync/errgroup"

	"github.com/csrgate/csrgate/policies"
)

// Modules parses the built-in Rego and the policy's own, by file name. It leaves out unit tests.
func (p *Program) Modules() (map[string]*ast.Module, error) {
	builtIn, err := BuiltInFiles()
	if err != nil {
		return nil, err
	}
	options := ast.ParserOptions{ProcessAnnotation: true, Capabilities: ast.CapabilitiesForThisVersion()}
	builtInModules, err := parseBuiltIn(builtIn, options)
	if err != nil {
		return nil, err
	}
	modules, err := parseOwn(p.files, options)
	if err != nil {
		return nil, err
	}
	yieldIDs(builtInModules, modules)
	if err := checkPackages(modules, builtInModules); err != nil {
		return nil, err
	}
	maps.Copy(modules, builtInModules)
	return modules, nil
}

// BuiltInFiles returns the Rego that ships with csrgate, its tests too, named as in the repository.
func BuiltInFiles() (Files, error) {
	var files Files
	err := fs.WalkDir(policies.FS, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".rego") {
			return err
		}
		content, err := policies.FS.ReadFile(name)
		files = append(files, File{Name: builtInPrefix + name, Text: string(content)})
		return err
	})
	return files, err
}

// parseBuiltIn uses every processor, since each command starts with it.
func parseBuiltIn(files Files, options ast.ParserOptions) (map[string]*ast.Module, error) {
	var parsing errgroup.Group
	var mu sync.Mutex
	modules := map[string]*ast.Module{}
	for _, file := range files.rules() {
		parsing.Go(func() error {
			module, err := ast.ParseModuleWithOpts(file.Name, file.Text, options)
			mu.Lock()
			defer mu.Unlock()
			modules[file.Name] = module
			return err
		})
	}
	return modules, parsing.Wait()
}

func parseOwn(files Files, options ast.ParserOptions) (map[string]*ast.Module, error) {
	modules := map[string]*ast.Module{}
	size := 0
	for _, file := range files.rules() {
		if size += len(file.Text); size > MaxRegoBytes {
			return nil, fmt.Errorf("%s takes the policy's Rego over the limit of %d bytes", file.Name, MaxRegoBytes)
		}
		if err := checkMetadata(file); err != nil {
			return nil, err
		}
		module, err := ast.ParseModuleWithOpts(file.Name, file.Text, options)
		if err != nil {
			return nil, Explain(err)
		}
		modules[file.Name] = module
	}
	return modules, nil
}
