package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/csrgate/csrgate/internal/policy/document"
)

// FieldByField is what a Fields function returns for an object whose fields it would rather build one at a time.
var FieldByField = ast.NullTerm()

// Fields returns a field of the input's schema, such as "signer" or "request.commonName", or nil if it is absent.
// It is asked for a field within an object only if it has returned FieldByField for that object.
type Fields func(path string) *ast.Term

// Input is what rules see. Each field is built when it is first read, since a decision reads few of them.
// It is not safe for concurrent use.
type Input struct {
	schema *inputField
	fields Fields
	// built and values have an entry for each field of the schema.
	built  []bool
	values []*ast.Term
}

// NewInput returns an input for the program's rules.
func (p *Program) NewInput(fields Fields) *Input {
	return &Input{schema: p.inputFields, fields: fields, built: make([]bool, p.inputFields.end), values: make([]*ast.Term, p.inputFields.end)}
}

// Value returns the whole input.
func (in *Input) Value() ast.Value { return in.whole(in.schema).Value }

// find returns the value at a path within the input, or nil.
func (in *Input) find(path ast.Ref) (value ast.Value) {
	field, rest := in.schema.descend(path)
	if term := in.whole(field); term != nil {
		value, _ = term.Value.Find(rest)
	}
	return value
}

// only returns the object with none of its fields but the wanted ones.
func (in *Input) only(object *inputField, wanted []*inputField) *ast.Term {
	if slices.Contains(wanted, object) {
		return in.whole(object)
	}
	return objectOf(object, func(field *inputField) *ast.Term {
		if !slices.ContainsFunc(wanted, field.contains) {
			return nil
		}
		return in.only(field, wanted)
	})
}

func (in *Input) whole(field *inputField) *ast.Term {
	if in.build(field) == FieldByField {
		in.values[field.number] = objectOf(field, in.whole)
	}
	return in.values[field.number]
}

// build returns the field's value, nil, or FieldByField.
func (in *Input) build(field *inputField) *ast.Term {
	value := &in.values[field.number]
	if in.built[field.number] {
		return *value
	}
	if field.parent == nil {
		*value = FieldByField
	} else if parent := in.build(field.parent); parent == FieldByField {
		*value = in.fields(field.path)
	} else if parent != nil {
		*value = parent.Get(field.key)
	}
	in.built[field.number] = true
	return *value
}

func objectOf(object *inputField, valueOf func(*inputField) *ast.Term) *ast.Term {
	items := make([][2]*ast.Term, 0, 8)
	for _, field := range object.fields {
		if value := valueOf(field); value != nil {
			items = append(items, ast.Item(field.key, value))
		}
	}
	return ast.ObjectTerm(items...)
}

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
