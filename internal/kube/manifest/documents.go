package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"

	json "github.com/go-json-experiment/json/v1"
	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/internal/policy/document"
)

// savedDocument is one YAML or JSON document of a file, or the error of one that has no valid syntax.
type savedDocument struct {
	json []byte
	// line gives the line of a path in the file.
	line func(document.Path) int
	err  error
}

// documentsIn splits a file as kubectl does, and keeps each document's place in it.
func documentsIn(name string, content []byte) iter.Seq[savedDocument] {
	return func(yield func(savedDocument) bool) {
		for firstLine, part := range splitAtSeparators(withPlainLineEnds(content)) {
			documents, err := jsonDocuments(name, part, firstLine)
			if err != nil && len(documents) == 0 { // YAML may start with a bracket too.
				if d := yamlDocument(name, part, firstLine); d.err == nil || errors.Is(err, errNotJSON) || errors.Is(d.err, document.ErrOverLimit) {
					documents, err = []savedDocument{d}, nil
				}
			}
			if err != nil {
				documents = append(documents, savedDocument{err: err})
			}
			for _, d := range documents {
				if !yield(d) {
					return
				}
			}
		}
	}
}

// withPlainLineEnds rewrites the rarer line ends that YAML knows, so that no separator is missed: the YAML library reads
// only the first document of what it is given. It also drops the byte order marks of files that were joined.
func withPlainLineEnds(content []byte) []byte {
	for _, pair := range [][2]string{
		{"\r\n", "\n"}, {"\r", "\n"}, {"\n\uFEFF", "\n"},
		{"\u0085---", "\n---"}, {"\u2028---", "\n---"}, {"\u2029---", "\n---"},
	} {
		if bytes.Contains(content, []byte(pair[0])) {
			content = bytes.ReplaceAll(content, []byte(pair[0]), []byte(pair[1]))
		}
	}
	return content
}

// splitAtSeparators yields the number of the first line and the text of each part between lines that start with "---" or "...".
func splitAtSeparators(content []byte) iter.Seq2[int, []byte] {
	const separatorBytes = len("---")
	return func(yield func(int, []byte) bool) {
		firstLine, number, start, end := 1, 0, 0, 0
		for line := range bytes.Lines(content) {
			number++
			if bytes.HasPrefix(line, []byte("%YAML ")) && len(bytes.TrimSpace(content[start:end])) == 0 {
				firstLine, start = number+1, end+len(line)
			} else if isSeparator(line) {
				if !yield(firstLine, content[start:end]) {
					return
				}
				firstLine, start = number, end+separatorBytes
			}
			end += len(line)
		}
		yield(firstLine, content[start:])
	}
}

func isSeparator(line []byte) bool {
	for _, separator := range []string{"---", "..."} {
		if rest, ok := bytes.CutPrefix(line, []byte(separator)); ok {
			return len(rest) == 0 || strings.IndexByte(" \t\n#", rest[0]) >= 0
		}
	}
	return false
}

// isBlockMapping tells whether the first line that is no comment starts with a key, as all that kubectl prints does.
func isBlockMapping(content []byte) bool {
	for line := range bytes.Lines(content) {
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 && trimmed[0] != '#' {
			return line[0] >= 'a' && line[0] <= 'z'
		}
	}
	return false
}

var errNotJSON = errors.New("not JSON")

// jsonDocuments returns the values that come before any syntax error. There is no telling where the next one would start.
func jsonDocuments(name string, content []byte, firstLine int) (documents []savedDocument, _ error) {
	if start := bytes.TrimSpace(content); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, errNotJSON
	}
	line, counted := firstLine, 0
	lineAt := func(offset int) int {
		line, counted = line+bytes.Count(content[counted:max(offset, counted)], []byte("\n")), max(offset, counted)
		return line
	}
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			// The decoder's offsets leave out the space between values, so look for the error again in the rest alone.
			offset, rest := len(content), content[decoder.InputOffset():]
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, &value)); ok {
				offset, err = len(content)-len(rest)+int(syntax.Offset)-1, syntax
			}
			return documents, fmt.Errorf("%s:%d: %w", name, lineAt(offset), err)
		}
		documents = append(documents, savedDocument{json: value, line: lineFinder(value, lineAt(int(decoder.InputOffset())-len(value)))})
	}
}

func yamlDocument(name string, content []byte, firstLine int) savedDocument {
	var converted []byte
	var err error
	// An anchor lets a small document expand. And the conversion ignores what follows a document that ends early, as one
	// in braces or with an indent can. Measure finds both, at the price of parsing twice.
	if bytes.Contains(content, []byte("&")) || !isBlockMapping(content) {
		_, err = document.Measure(content)
	}
	if err == nil {
		// A repeated key is an error, as two manifests with no separator between them would otherwise lose the first.
		converted, err = yaml.YAMLToJSONStrict(content)
		if err != nil && bytes.Contains(content, []byte("<<")) {
			// The strict conversion also rejects a key that overrides a merged one, so a second parser decides.
			if _, err = document.Parse("", bytes.NewReader(content)); err == nil {
				converted, err = yaml.YAMLToJSON(content)
			}
		}
	}
	if err != nil {
		return savedDocument{err: yamlError(name, firstLine, err)}
	}
	return savedDocument{json: converted, line: lineFinder(content, firstLine)}
}

// yamlError takes the first error of a YAML parser, and turns its line in the document into the line in the file.
func yamlError(name string, firstLine int, err error) error {
	parts := regexp.MustCompile(`^(?:yaml: )?(?:unmarshal errors:\s+)?(?:(?:line |:)(\d+))?(?:: )?(.*)`).FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message, _, _ := strings.Cut(parts[2], " at line ")
	if strings.Contains(message, "already") {
		message += " (two objects need a line of --- between them)"
	} else if strings.Contains(message, "map key") { // The parser prints the key as a Go value.
		message = "a key is not text: is this a template that has not been rendered?"
	}
	return locatedError{fmt.Sprintf("%s:%d: %.300s", name, firstLine+max(line, 1)-1, message), err}
}

// locatedError rewords an error, and keeps it as the cause.
type locatedError struct {
	message string
	cause   error
}

func (e locatedError) Error() string { return e.message }

func (e locatedError) Unwrap() error { return e.cause }

// lineFinder parses the document for its lines only when one is asked for, which is on an error.
func lineFinder(content []byte, firstLine int) func(document.Path) int {
	lines := sync.OnceValue(func() func(document.Path) int { return document.Lines(content) })
	return func(path document.Path) int { return firstLine + lines()(path) - 1 }
}
