package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/csrgate/csrgate/internal/policy/document"
)

// inputField is a field that the input's schema names, or the input itself.
type inputField struct {
	path   string
	key    *ast.Term
	parent *inputField
	fields []*inputField
	byKey  map[ast.String]*inputField
	// The fields within this one, however deep, have the numbers after its own and before end.
	number, end int
}

// newInputField numbers the field and all those within it.
func newInputField(schema *jsonschema.Schema, number int, path string) *inputField {
	f := &inputField{path: path, number: number, end: number + 1, byKey: map[ast.String]*inputField{}}
	for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := newInputField(document.Field(schema, key), f.end, strings.TrimPrefix(path+"."+key, "."))
		field.key, field.parent = ast.StringTerm(key), f
		f.fields, f.byKey[ast.String(key)], f.end = append(f.fields, field), field, field.end
	}
	return f
}

func (f *inputField) contains(other *inputField) bool {
	return f.number <= other.number && other.number < f.end
}

func (f *inputField) overlaps(other *inputField) bool { return f.contains(other) || other.contains(f) }

// descend follows the path for as long as it names fields, and returns the rest of it.
func (f *inputField) descend(path ast.Ref) (*inputField, ast.Ref) {
	for ; len(path) > 0 && len(f.fields) > 0; path = path[1:] {
		key, _ := path[0].Value.(ast.String)
		field := f.byKey[key]
		if field == nil {
			break
		}
		f = field
	}
	return f, path
}

// selection is a field: all of it, or only some of the fields within it.
type selection struct {
	field  *inputField
	whole  bool
	within []selection
}

// selecting returns the least part of the field that holds all the wanted ones.
func (f *inputField) selecting(wanted []*inputField) selection {
	s := selection{field: f, whole: slices.Contains(wanted, f)}
	for _, field := range f.fields {
		if !s.whole && slices.ContainsFunc(wanted, field.contains) {
			s.within = append(s.within, field.selecting(wanted))
		}
	}
	return s
}
