package integration

import (
	"testing"

	"github.com/csrgate/csrgate/test/controlplane"
)

// Aggregated APIs get the identity in HTTP headers, which lose the space around a value.
func TestSpaceAroundAnAdministratorsNameHidesNothing(t *testing.T) {
	install(t, controlplane.GateOptions{})
	check(t, cluster.Admin.Apply(t.Context(), `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: spaced},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: root}, {kind: Group, name: wheel}, {kind: User, name: "odd "}]}`))
	for name, request := range map[string]controlplane.Request{
		"a user":                           controlplane.ClientRequest("root "),
		"a group":                          controlplane.ClientRequest("dev", " wheel"),
		"a user who is bound with a space": controlplane.ClientRequest("odd "),
	} {
		t.Run(name, func(t *testing.T) {
			eventually(t, func() error { // The API server may not have seen the binding yet.
				return refusal(alice().Approve(t.Context(), submit(t, controlplane.Person("dev"), request).Name), "[admin-identity]")
			})
		})
	}
	check(t, alice().Approve(t.Context(), submit(t, controlplane.Person("dev"), controlplane.ClientRequest("dev ")).Name))
}
