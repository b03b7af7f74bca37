package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/csrgate/csrgate/internal/text"
	"github.com/csrgate/csrgate/internal/version"
)

const (
	// SettingsFile is the name of a policy's settings.
	SettingsFile = "settings.yaml"
	// MaxBytes bounds a policy's files together. It is what a ConfigMap holds.
	MaxBytes = 1 << 20
	// MaxRegoBytes bounds its rules together, since compiling takes far more memory than their text.
	MaxRegoBytes = 256 << 10
)

// File is one file of a policy, as UTF-8 with Unix line ends.
type File struct {
	Name string
	Text string
}

// IsTest tells whether the file holds Rego unit tests, which take no part in decisions.
func (f File) IsTest() bool { return strings.HasSuffix(f.Name, "_test.rego") }

// IsBuiltIn tells whether the file ships with csrgate.
func (f File) IsBuiltIn() bool { return strings.HasPrefix(f.Name, builtInPrefix) }

// Files are a policy's settings and Rego files, sorted by name, and then its layers in the order in which they are merged.
// None at all is the default policy.
type Files []File

// ReadDir reads a policy directory.
func ReadDir(dir string) (Files, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("reading the policy directory: %w", err)
	}
	if err := refuseNested(dir); err != nil {
		return nil, err
	}
	var files Files
	for _, entry := range entries {
		err := files.add(entry.Name(), func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, entry.Name())) })
		if err != nil {
			return nil, err
		}
	}
	files.sort()
	return files, nil
}

// refuseNested finds rules that a ConfigMap made from the directory would silently leave out.
func refuseNested(dir string) error {
	for _, pattern := range []string{"[^.]*/*.rego", "[^.]*/*/*.rego"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			if !(File{Name: name}).IsTest() {
				return fmt.Errorf("%s: a policy is one flat directory, like a ConfigMap: move this file up", filepath.Join(dir, name))
			}
		}
	}
	return nil
}

// ReadConfigMap reads a policy whose file names are the keys of a ConfigMap.
func ReadConfigMap(configMap *corev1.ConfigMap) (Files, error) {
	var files Files
	add := func(name string, content []byte) error {
		return files.add(name, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil })
	}
	for name, content := range configMap.Data {
		if err := add(name, []byte(content)); err != nil {
			return nil, err
		}
	}
	for name, content := range configMap.BinaryData { // Where kubectl puts UTF-16.
		if err := add(name, content); err != nil {
			return nil, err
		}
	}
	files.sort()
	return files, nil
}

func (f *Files) add(name string, open func() (io.ReadCloser, error)) error {
	switch lower := strings.ToLower(name); {
	case strings.HasPrefix(name, "."):
		return nil
	case File{Name: name}.IsSettings(), path.Ext(lower) == ".rego":
	case slices.Contains([]string{"settings.yaml", "settings.yml", "settings.json", "settings.yaml.txt"}, lower):
		return fmt.Errorf("%s would be ignored: name it %s", name, SettingsFile)
	default:
		return nil
	}
	file, err := open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	room := MaxBytes - f.size()
	content, err := io.ReadAll(io.LimitReader(text.Reader(file), int64(room)+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(content) > room {
		return fmt.Errorf("%s takes the policy over the limit of %d bytes", name, MaxBytes)
	}
	*f = append(*f, File{Name: name, Text: strings.ReplaceAll(string(content), "\r\n", "\n")})
	return nil
}

// rules returns the files that are compiled for decisions.
func (f Files) rules() Files {
	return slices.DeleteFunc(slices.Clone(f), func(file File) bool { return file.IsSettings() || file.IsTest() })
}

func (f Files) size() (size int) {
	for _, file := range f {
		size += len(file.Text)
	}
	return size
}

// Hash identifies what the files decide, together with this release's built-in rules.
func (f Files) Hash() string {
	hash := sha256.New()
	hash.Write([]byte(version.Version))
	for _, file := range f {
		if file.isLayer() { // Only its place counts, so that a directory and the layer made of it have one hash.
			file.Name = layerSuffix
		}
		if !file.IsTest() {
			_, _ = fmt.Fprintf(hash, "\x00%s\x00%d\x00%s", file.Name, len(file.Text), file.Text)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}
