package policy

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/policy/document"
)

// ErrorRule is the id under which errors are reported. No rule may take it.
const ErrorRule = "error"

// Output names a set of messages that a rule gives.
type Output string

// The outputs of a rule.
const (
	// Deny says why a request must not be approved.
	Deny Output = "deny"
	// Approve gives evidence that it may be approved unattended.
	Approve Output = "approve"
	// Awaits, beside Approve, says what evidence is missing.
	Awaits Output = "awaits"
)

// Rule is one Rego package under csrgate.rules.
type Rule struct {
	ID          string
	Title       string
	Description string
	// Signers are names or PREFIX* patterns. None means every signer.
	Signers []string
	// Default is its state where the settings name none.
	Default State
	// File and Line are those of its package statement.
	File string
	Line int
	// Reads is what its outputs depend on, besides the CSR and the settings.
	Reads Dependencies
	// LookBack says to run the rule on past approvals too, where the approver and the Nodes are unknown.
	LookBack bool
	// MayBeAbsent are references whose absence is meant to let a request through, and LocksOutNodes says that the rule is
	// meant to refuse every node's join or renewal. They only silence checks of csrgate test.
	MayBeAbsent   []string
	LocksOutNodes bool

	queries map[Output]*query
}

// Gives tells whether the rule has that output.
func (r *Rule) Gives(output Output) bool { return r.queries[output] != nil }

// BuiltIn tells whether the rule ships with csrgate.
func (r *Rule) BuiltIn() bool { return File{Name: r.File}.IsBuiltIn() }

func (r *Rule) appliesTo(signer, judgedAs string) bool {
	return len(r.Signers) == 0 || slices.ContainsFunc(r.Signers, func(pattern string) bool {
		return signerMatches(pattern, signer) || signerMatches(pattern, judgedAs)
	})
}

func signerMatches(pattern, signer string) bool {
	if prefix, ok := strings.CutSuffix(pattern, "*"); ok {
		return strings.HasPrefix(signer, prefix)
	}
	return pattern == signer
}

func builtInSigners() []string {
	return []string{csr.ClientSigner, csr.NodeClientSigner, csr.ServingSigner}
}

// CheckSignerPattern catches the typos that would leave a rule or a limit silently unused.
func CheckSignerPattern(pattern string) error {
	if !strings.Contains(pattern, "/") || strings.ContainsAny(strings.TrimSuffix(pattern, "*"), "*, ") {
		return errors.New("want a signer's DOMAIN/NAME, or a prefix and a last *, such as example.com/*")
	}
	if near, ok := document.Nearest(pattern, builtInSigners()); ok && !signerMatches(pattern, near) {
		return errors.New("no such signer: " + document.Suggest(pattern, []string{near}))
	}
	return nil
}

func rulesRoot() ast.Ref {
	return ast.Ref{ast.DefaultRootDocument, ast.StringTerm("csrgate"), ast.StringTerm("rules")}
}

func isRulePackage(path ast.Ref) bool {
	root := rulesRoot()
	return len(path) > len(root) && path.HasPrefix(root)
}

// checkPackages keeps a policy's own Rego out of the built-in packages and the settings, which it could otherwise extend.
func checkPackages(own, builtIn map[string]*ast.Module) error {
	taken := []ast.Ref{ast.MustParseRef("data.settings")}
	for _, module := range builtIn {
		taken = append(taken, module.Package.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		pkg := own[name].Package
		paths := []ast.Ref{}
		for _, rule := range own[name].Rules {
			path := pkg.Path.Extend(rule.Head.Ref()).GroundPrefix()
			paths = append(paths, path)
			output := path[len(path)-1].Value
			isOutput := output == ast.String(Deny) || output == ast.String(Approve)
			misplaced := !isRulePackage(pkg.Path) || len(path) != len(pkg.Path)+1
			if isOutput && misplaced && len(rule.Head.Args) == 0 {
				return errorAt(rule.Location, "%v would never be asked: a rule's outputs stand directly in a package csrgate.rules.NAME", path)
			}
		}
		for _, other := range taken {
			overlaps := func(path ast.Ref) bool { return path.HasPrefix(other) || other.HasPrefix(path) }
			if pkg.Path.HasPrefix(other) || slices.ContainsFunc(paths, overlaps) {
				return errorAt(pkg.Location, "%v collides with the built-in %v: choose another name", pkg, other)
			}
		}
	}
	return nil
}

// findRules describes each package under csrgate.rules.
func (p *Program) findRules(reads func(ast.Ref) Dependencies) ([]*Rule, error) {
	byID := map[string]*Rule{}
	paths := map[string]ast.Ref{}
	for _, name := range slices.Sorted(maps.Keys(p.compiler.Modules)) {
		module := p.compiler.Modules[name]
		pkg := module.Package
		if !isRulePackage(pkg.Path) {
			continue
		}
		last, _ := pkg.Path[len(pkg.Path)-1].Value.(ast.String)
		id := strings.ReplaceAll(string(last), "_", "-")
		if id == ErrorRule || strings.ContainsAny(id, ", ") || paths[id] != nil && !paths[id].Equal(pkg.Path) {
			return nil, errorAt(ownLocation(pkg.Location, byID[id]), "the rule id %q is taken or unusable: choose another package name", id)
		}
		if byID[id] == nil {
			rule := &Rule{ID: id, Default: Enforce, File: name, Line: pkg.Location.Row}
			if err := rule.findOutputs(p, pkg, reads); err != nil {
				return nil, err
			}
			byID[id], paths[id] = rule, pkg.Path
		}
		for _, annotations := range module.Annotations {
			if err := byID[id].readMetadata(annotations); err != nil {
				return nil, errorAt(annotations.Location, "METADATA: %v", err)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *Rule) int { return cmp.Compare(a.ID, b.ID) }), nil
}

// ownLocation returns the place of the user's rule when two rules have the same id.
func ownLocation(location *ast.Location, earlier *Rule) *ast.Location {
	if earlier != nil && !earlier.BuiltIn() {
		return &ast.Location{File: earlier.File, Row: earlier.Line}
	}
	return location
}

func (r *Rule) findOutputs(p *Program, pkg *ast.Package, reads func(ast.Ref) Dependencies) error {
	r.queries = map[Output]*query{}
	for _, output := range []Output{Deny, Approve, Awaits} {
		ref := pkg.Path.Append(ast.StringTerm(string(output)))
		definitions := p.compiler.GetRulesWithPrefix(ref)
		if len(definitions) == 0 {
			continue
		}
		if kind := p.compiler.TypeEnv.GetByRef(ref); !r.BuiltIn() && !maybeSetOfStrings(kind) {
			return errorAt(definitions[0].Location, "%s is %.200s, want a set of strings: write `%s contains MESSAGE if ...`", output, types.Sprint(kind), output)
		}
		r.queries[output] = p.newQuery(ref, definitions)
		r.Reads |= reads(ref)
	}
	if !r.Gives(Deny) && !r.Gives(Approve) {
		return errorAt(pkg.Location, "the rule %s has no output: want deny or approve (helpers go in a package outside csrgate.rules)", r.ID)
	}
	return nil
}

// maybeSetOfStrings is false only if the type rules out a set of strings.
func maybeSetOfStrings(kind types.Type) bool {
	set, ok := kind.(*types.Set)
	if !ok {
		return types.Contains(kind, types.NewSet(types.S))
	}
	if union, ok := set.Of().(types.Any); ok {
		return len(union) == 0 || !slices.ContainsFunc(union, func(t types.Type) bool { return !types.Contains(t, types.S) })
	}
	return set.Of() == nil || types.Contains(set.Of(), types.S)
}

func (r *Rule) readMetadata(annotations *ast.Annotations) error {
	if annotations.Scope != "package" {
		if _, ok := annotations.Custom["signers"]; ok {
			return errors.New("custom.signers counts only in the block above the package statement")
		}
		return nil
	}
	r.Title, r.Description = annotations.Title, annotations.Description
	for key, value := range annotations.Custom {
		switch key {
		case "signers":
			list, _ := value.([]any)
			if len(list) == 0 {
				return errors.New("custom.signers must list one signer or more; leave it out for every signer")
			}
			for _, item := range list {
				signer, _ := item.(string)
				if err := CheckSignerPattern(signer); err != nil {
					return errors.New("custom.signers: " + signer + ": " + err.Error())
				}
				r.Signers = append(r.Signers, signer)
			}
		case "default":
			state, _ := value.(string)
			if r.Default = State(state); value == false {
				r.Default = Off
			}
			if !slices.Contains([]State{Enforce, Warn, Off}, r.Default) {
				return errors.New("custom.default must be enforce, warn or off")
			}
		case "lookBack":
			r.LookBack = value == true
		case "locksOutNodes":
			r.LocksOutNodes = value == true
		case "mayBeAbsent":
			references, isList := value.([]any)
			for _, item := range references {
				spelt, _ := item.(string)
				ref, err := ast.ParseRef(spelt)
				isList = isList && err == nil
				r.MayBeAbsent = append(r.MayBeAbsent, ref.String())
			}
			if !isList {
				return errors.New("custom.mayBeAbsent must be a list of references, such as [input.durationSeconds]")
			}
		default:
			if near, ok := document.Nearest(key, []string{"signers"}); ok {
				return errors.New("custom." + key + ": " + document.Suggest(key, []string{near}))
			}
		}
	}
	return nil
}
