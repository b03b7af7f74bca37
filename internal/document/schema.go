package document

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// maxFaults keeps one mistake, repeated down a long list, from burying the message.
const maxFaults = 10

// LoadSchema compiles a JSON schema.
func LoadSchema(files fs.FS, name string) (*jsonschema.Schema, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	source, err := jsonschema.UnmarshalJSON(file)
	if err != nil {
		return nil, err
	}
	compiler, url := jsonschema.NewCompiler(), "embedded:///"+name
	if err := compiler.AddResource(url, source); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// Field returns the schema of a key or list index, or nil where the schema says nothing of it.
func Field(schema *jsonschema.Schema, step string) *jsonschema.Schema {
	if schema == nil {
		return nil
	}
	if field, ok := schema.Properties[step]; ok {
		return field
	}
	if items, ok := schema.Items.(*jsonschema.Schema); ok {
		return items
	}
	values, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return values
}

// Suggest says which of the known names was probably meant, or else lists them.
func Suggest(typed string, known []string) string {
	if near, ok := Nearest(typed, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "want one of " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
}

// Nearest returns the known name that is within a slip or two of the typed one.
func Nearest(typed string, known []string) (string, bool) {
	nearest, least := "", 3
	for _, name := range slices.Sorted(slices.Values(known)) {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); distance < least {
			nearest, least = name, distance
		}
	}
	return nearest, nearest != ""
}

func (d Document) validate(schema *jsonschema.Schema, value any) error {
	var invalid *jsonschema.ValidationError
	if err := schema.Validate(value); !errors.As(err, &invalid) {
		return err
	}
	faults := d.faults(schema, invalid)
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(faults[:min(len(faults), maxFaults)]...)
}

func (d Document) faults(schema *jsonschema.Schema, invalid *jsonschema.ValidationError) []error {
	var faults []error
	for _, cause := range invalid.Causes {
		faults = append(faults, d.faults(schema, cause)...)
	}
	if len(faults) > 0 {
		return faults
	}
	path := Path(invalid.InstanceLocation)
	unknown, ok := invalid.ErrorKind.(*kind.AdditionalProperties)
	if !ok {
		return []error{d.Errorf(path, "%s", invalid.ErrorKind.LocalizedString(message.NewPrinter(language.English)))}
	}
	for _, step := range path {
		schema = Field(schema, step)
	}
	known := slices.Collect(maps.Keys(schema.Properties))
	for _, key := range unknown.Properties {
		faults = append(faults, d.Errorf(path.Key(key), "unknown key: %s", Suggest(key, known)))
	}
	return faults
}
