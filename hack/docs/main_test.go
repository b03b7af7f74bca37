package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/csrgate/csrgate/internal/policy"
)

func TestTheGeneratedPagesAreCurrent(t *testing.T) {
	rendered, err := render()
	if err != nil || len(rendered) == 0 {
		t.Fatalf("%d pages: %v", len(rendered), err)
	}
	for name, want := range rendered {
		if got, err := os.ReadFile(filepath.Join("../../docs", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("docs/%s is out of date: run go generate ./hack/docs", name)
		}
	}
}

func TestTheExamplesOfTheSettingsLoad(t *testing.T) {
	settings, err := examples()
	if err != nil {
		t.Fatal(err)
	}
	p, err := policy.Load(policy.Files{{Name: policy.SettingsFile, Text: settings}}, nil)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, settings)
	}
	if len(p.Settings.Nodes.Inventory) == 0 || len(p.Settings.Signers) == 0 {
		t.Errorf("want an inventory and signers in:\n%s", settings)
	}
}
