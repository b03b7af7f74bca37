package gate_test

import (
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
)

func TestTheInputHoldsEveryFactOfABinding(t *testing.T) {
	scene := stage(t, bob+`roleBindings:
- {user: "system:serviceaccount:ci:deployer", clusterRole: cluster-admin}
- {name: runners, namespace: ci, user: bob, clusterRole: runner, rules: [{verbs: [patch], apiGroups: [apps], resources: [deployments], resourceNames: [web]}]}`)
	want := ast.MustParseTerm(`[{
		"kind": "RoleBinding", "name": "runners", "namespace": "ci",
		"role": {"kind": "ClusterRole", "name": "runner"}, "subject": {"kind": "User", "name": "bob"},
		"adminRights": [{
			"kind": "workloads", "verb": "patch", "apiGroup": "apps", "resource": "deployments", "resourceName": "web",
			"through": "system:serviceaccount:ci:deployer",
		}],
	}]`)
	got, err := decide(t, scene).Input.Value().Find(ast.Ref{ast.StringTerm("roleBindings")})
	if err != nil || got.Compare(want.Value) != 0 {
		t.Errorf("got  %v, %v\nwant %v", got, err, want)
	}
}

func TestRightsAreUncheckedUntilAllAreKnown(t *testing.T) {
	for stated, want := range map[string]string{
		"roleBindings: []": "",
		"roleBindings: [{user: bob, clusterRole: view}]":                   "",
		"roleBindings: [{user: bob, clusterRole: unstated}]":               "admin-identity",
		"roleBindings: [{user: eve, clusterRole: unstated}]":               "",
		"admin: false\nroleBindings: [{user: bob, clusterRole: dangling}]": "",
	} {
		if got := decide(t, stage(t, bob+stated)).Unchecked; strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q, for %s", got, want, stated)
		}
	}
}
