// Package policy compiles a policy directory with the built-in rules, and evaluates the result.
package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/print"
	"github.com/open-policy-agent/opa/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/policies"
)

// builtInPrefix starts the file names of built-in rules. A user's file name has no slash.
const builtInPrefix = "policies/"

// Debug lets a policy author look into evaluation. The zero value is what a server uses.
type Debug struct {
	// Print gets the output of print(), which is otherwise compiled away.
	Print print.Hook
	// Tracer follows every evaluation, for coverage.
	Tracer topdown.QueryTracer
}

// Program is a policy's Rego, compiled with the built-in rules. It is immutable.
type Program struct {
	files          Files
	debug          Debug
	compiler       *ast.Compiler
	rules          []*Rule
	inputSchema    document.Schema
	inputFields    *inputField
	settingsSchema document.Schema
	profiles       []*Profile
	// readsLargeSettings says that some rule may read nodes.inventory or exceptions.
	readsLargeSettings bool
}

// Load compiles and configures a policy for a command. Platforms are the profiles that a cluster's discovery calls for.
func Load(files Files, platforms []string) (*Policy, error) {
	program, err := CompileInTime(files, Debug{})
	if err != nil {
		return nil, err
	}
	return program.Configure(platforms)
}

// Compile checks and compiles a policy's Rego. Its errors name the file and line.
func Compile(files Files, debug Debug) (*Program, error) {
	limitBuiltins()
	p := &Program{files: files, debug: debug}
	var err error
	if p.inputSchema, err = document.LoadSchema(policies.FS, "schemas/input.json"); err != nil {
		return nil, err
	}
	p.inputFields = newInputField(p.inputSchema.Schema, 0, "")
	modules, err := p.Modules()
	if err != nil {
		return nil, err
	}
	var meanwhile errgroup.Group
	meanwhile.Go(p.loadSettingsSchemaAndProfiles)
	if p.compiler = p.NewCompiler(); len(files.rules()) == 0 {
		// The built-in rules alone are known to pass these checks, which take a twelfth of a short command's time.
		p.compiler.WithSkipStages(ast.StageCheckTypes, ast.StageCheckUndefinedFuncs, ast.StageCheckRuleConflicts, ast.StageCheckSafetyRuleHeads,
			ast.StageCheckRecursion, ast.StageCheckUnsafeBuiltins, ast.StageCheckDeprecatedBuiltins, ast.StageCheckKeywordOverrides)
	}
	p.compiler.Compile(modules)
	if err := meanwhile.Wait(); err != nil {
		return nil, err
	} else if p.compiler.Failed() {
		return nil, Explain(p.compiler.Errors)
	}
	reads, err := checkReferences(p.compiler, p.inputSchema.Schema, p.settingsSchema.Schema)
	if err != nil {
		return nil, err
	}
	p.readsLargeSettings = mayRead(p.compiler, "data.settings.nodes.inventory") || mayRead(p.compiler, "data.settings.exceptions")
	p.rules, err = p.findRules(reads)
	return p, err
}

// Recompile is Compile for other files. It has nothing to do if they differ from the program's only in their settings.
func (p *Program) Recompile(files Files) (*Program, error) {
	if !slices.Equal(files.rules(), p.files.rules()) {
		return Compile(files, p.debug)
	}
	same := *p
	same.files = files
	return &same, nil
}

func (p *Program) loadSettingsSchemaAndProfiles() (err error) {
	if p.settingsSchema, err = document.LoadSchema(policies.FS, "schemas/settings.json"); err != nil {
		return err
	}
	p.profiles, err = Profiles()
	return err
}

// Files returns the policy's own files.
func (p *Program) Files() Files { return p.files }

// Rules returns every rule, whatever its state, sorted by id.
func (p *Program) Rules() []*Rule { return p.rules }

// NewCompiler returns a compiler that checks input against its schema and knows only pure built-in functions.
func (p *Program) NewCompiler() *ast.Compiler {
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, p.inputSchema.Source)
	capabilities := ast.CapabilitiesForThisVersion()
	capabilities.AllowNet = []string{}
	capabilities.Builtins = slices.DeleteFunc(slices.Clone(capabilities.Builtins), impure)
	return ast.NewCompiler().WithCapabilities(capabilities).WithSchemas(schemas).WithEnablePrintStatements(p.debug.Print != nil).
		WithSkipStages(ast.StageBuildRequiredCapabilities)
}

func impure(builtin *ast.Builtin) bool {
	// A JSON schema can refer to files and URLs, and verifying a certificate reads the clock.
	return builtin.Nondeterministic || strings.HasSuffix(builtin.Name, "_schema") ||
		strings.HasPrefix(builtin.Name, "crypto.x509.parse_and_verify")
}

// Explain rewrites OPA's errors as one line each, starting with the file and line.
func Explain(err error) error {
	var many ast.Errors
	if one, ok := errors.AsType[*ast.Error](err); ok {
		many = ast.Errors{one}
	} else if !errors.As(err, &many) {
		return err
	}
	lines := make([]error, len(many))
	for i, e := range many {
		message := e.Message
		if name, ok := strings.CutPrefix(message, "undefined function "); ok && ast.BuiltinMap[name] != nil {
			message = name + " is not available: rules use no network, randomness or clock (the time is input.now)"
		}
		message = withDetails(message, e.Details)
		lines[i] = errorAt(e.Location, "%s", message)
	}
	return errors.Join(lines...)
}

// withDetails adds an error's details to its message. OPA's own text for them is a drawing of several lines, and shows
// the names that the compiler gave to variables.
func withDetails(message string, details ast.ErrorDetails) string {
	switch details := details.(type) {
	case nil, *ast.ParserErrorDetail:
		return message
	case *ast.RefErrInvalidDetail:
		var known []string
		for _, key := range details.OneOf {
			known = append(known, strings.Trim(key.String(), `"`))
		}
		if len(known) > 0 {
			return message + ": " + document.Suggest(strings.Trim(details.Ref[details.Pos].String(), `"`), known)
		}
		if _, isList := details.Want.(types.Number); isList {
			return fmt.Sprintf("undefined ref: the keys of %v are numbers: to look for a value, write `VALUE in %[1]v`", details.Ref[:details.Pos])
		}
	case *ast.RefErrUnsupportedDetail:
		if details.Pos+1 < len(details.Ref) {
			return fmt.Sprintf("undefined ref: %v is of type %s, so it has no elements or fields: compare it as a whole, as with `==`",
				details.Ref[:details.Pos+1], types.Sprint(details.Have))
		}
	case *ast.UnificationErrDetail:
		return fmt.Sprintf("%s: the types %s and %s never match: write a number without quotes, convert text with to_number(), "+
			"or test for an absent field with `not`", message, types.Sprint(details.Left), types.Sprint(details.Right))
	}
	return message + ": " + strings.Join(strings.Fields(strings.Join(details.Lines(), "; ")), " ")
}

func place(location *ast.Location) string {
	if location == nil {
		return "the policy"
	}
	return fmt.Sprintf("%s:%d", location.File, max(1, location.Row))
}

func errorAt(location *ast.Location, format string, args ...any) error {
	return fmt.Errorf("%s: %s", place(location), fmt.Sprintf(format, args...))
}
