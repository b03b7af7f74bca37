// Package chart_test renders charts/csrgate with Helm 3 and Helm 4, and checks what comes out.
package chart_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/csrgate/csrgate/test/controlplane"
	"github.com/csrgate/csrgate/test/must"
)

const (
	root  = "../.."
	chart = root + "/charts/csrgate"
)

// release is what Helm rendered, by "Kind/name".
type release map[string]*unstructured.Unstructured

func tool(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(must.Succeed(controlplane.Tools(name))(t), name)
}

// run returns a program's standard output. Anything on standard error, even a warning, is an error.
func run(program string, args ...string) (string, error) {
	var complaints bytes.Buffer
	command := exec.Command(program, args...)
	command.Env, command.Stderr = append(os.Environ(), "KUBECONFIG="+filepath.Join(chart, "none")), &complaints
	output, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		return "", errors.Join(err, errors.New(complaints.String()+string(output)))
	}
	return string(output), nil
}

func helms() []string { return []string{"helm3", "helm"} }

func template(t *testing.T, helm string, flags ...string) (string, error) {
	t.Helper()
	return run(tool(t, helm), append([]string{"template", "csrgate", chart, "--namespace=gate", "--set=image.repository=example.com/csrgate"}, flags...)...)
}

// render returns the release, having checked that both versions of Helm give the same.
func render(t *testing.T, flags ...string) release {
	t.Helper()
	var releases []release
	for _, helm := range helms() {
		releases = append(releases, parse(t, must.Succeed(template(t, helm, flags...))(t)))
	}
	if !reflect.DeepEqual(releases[0], releases[1]) {
		t.Fatalf("Helm 3 and Helm 4 differ:\n%s\n%s", must.Succeed(json.Marshal(releases[0]))(t), must.Succeed(json.Marshal(releases[1]))(t))
	}
	return releases[0]
}

func parse(t *testing.T, manifests string) release {
	t.Helper()
	objects := release{}
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects
		case err != nil:
			t.Fatal(err)
		case object != nil:
			key := object.GetKind() + "/" + object.GetName()
			if objects[key] != nil {
				t.Fatalf("%s is rendered twice", key)
			}
			objects[key] = object
		}
	}
}

// get returns one object, and fails on a field that its type lacks.
func get[T any](t *testing.T, r release, key string) (object T) {
	t.Helper()
	if r[key] == nil {
		t.Fatalf("%s is not rendered", key)
	}
	if err := yaml.UnmarshalStrict(must.Succeed(r[key].MarshalJSON())(t), &object); err != nil {
		t.Fatalf("%s: %v", key, err)
	}
	return object
}

// file saves text, and returns the path.
func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	return string(must.Succeed(os.ReadFile(path))(t))
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}
