package main

import (
	"encoding/json"
	"github.com/csrgate/csrgate/internal/inventory"
	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policytest/preflight"
	"testing"
)

func BenchmarkPre(b *testing.B) {
	store := inventory.NewStore()
	for i := range 500 {
		encoded, _ := json.Marshal(node(i))
		store.Add(node(i).GroupVersionKind(), encoded)
	}
	p, _ := policy.Load(nil, nil)
	s := store.Sample()
	for b.Loop() {
		preflight.Warnings(b.Context(), p, s)
	}
}
func BenchmarkHeavy(b *testing.B) {
	s, _ := heavySettings()
	f := policy.Files{{Name: "settings.yaml", Text: s}}
	p, _ := policy.Compile(f, policy.Debug{})
	for b.Loop() {
		p.Configure(nil)
	}
}
