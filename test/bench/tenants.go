package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Each team has five namespaces, and each namespace has one developer.
const namespaces, teams = 5000, 1000

const developerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: developer}
rules:
- {apiGroups: ["", apps], resources: [pods, services, configmaps, secrets, deployments], verbs: [get, list, watch, create, update, delete]}
`

func teamName(i int) string { return fmt.Sprintf("team-%d", i%teams) }

func namespaceName(i int) string { return fmt.Sprintf("%s-app-%d", teamName(i), i%namespaces) }

func developerName(i int) string { return fmt.Sprintf("dev-%d", i) }

// addTenants makes the namespaces, and binds a developer to a role in each.
func (b *bench) addTenants(ctx context.Context) error {
	admin := b.cluster.Admin
	if err := admin.Apply(ctx, developerRole); err != nil {
		return err
	}
	return inParallel(namespaces, func(i int) error {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceName(i), Labels: map[string]string{"team": teamName(i)}}}
		if _, err := admin.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
			return err
		}
		_, err := admin.RbacV1().RoleBindings(namespace.Name).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "developers"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "developer"},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: developerName(i)}},
		}, metav1.CreateOptions{})
		return err
	})
}
