package policy

import "github.com/open-policy-agent/opa/v1/ast"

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

// find returns the value at a path within the field, or nil.
func (in *Input) find(field *inputField, path ast.Ref) (value ast.Value) {
	if term := in.whole(field); term != nil {
		value, _ = term.Value.Find(path)
	}
	return value
}

// only returns the selected fields, in objects that have no others.
func (in *Input) only(s selection) *ast.Term {
	if s.whole {
		return in.whole(s.field)
	}
	items := make([][2]*ast.Term, 0, 8)
	for _, within := range s.within {
		items = appendField(items, within.field, in.only(within))
	}
	return ast.ObjectTerm(items...)
}

func (in *Input) whole(field *inputField) *ast.Term {
	if in.build(field) == FieldByField {
		items := make([][2]*ast.Term, 0, len(field.fields))
		for _, within := range field.fields {
			items = appendField(items, within, in.whole(within))
		}
		in.values[field.number] = ast.ObjectTerm(items...)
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

func appendField(items [][2]*ast.Term, field *inputField, value *ast.Term) [][2]*ast.Term {
	if value == nil {
		return items
	}
	return append(items, ast.Item(field.key, value))
}
