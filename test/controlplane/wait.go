package controlplane

import (
	"context"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// patience is long because it is only ever used up by a failure, or by a very busy machine.
const patience = 2 * time.Minute

// Wait calls check until it returns nil. If that takes too long it returns the last error.
func Wait(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting (%w): %w", context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}

// waitWhileRunning is a Wait that ends as soon as one of the processes does.
func waitWhileRunning(ctx context.Context, check func() error, processes ...*Process) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	return Wait(ctx, func() error {
		for _, process := range processes {
			if !process.Running() {
				cancel(process.failure())
			}
		}
		return check()
	})
}

// WaitForAccess waits until a change to RBAC has taken effect.
func (c *Cluster) WaitForAccess(ctx context.Context, user User, to authorizationv1.ResourceAttributes, allowed bool) error {
	question := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, Groups: user.Groups, ResourceAttributes: &to},
	}
	return Wait(ctx, func() error {
		answer, err := c.Admin.AuthorizationV1().SubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err == nil && answer.Status.Allowed != allowed {
			err = fmt.Errorf("may %s %s %s: %t", user.Name, to.Verb, to.Resource, !allowed)
		}
		return err
	})
}

// WaitForWebhooks waits until every change so far to a ValidatingWebhookConfiguration has taken effect.
// The API server sees changes in order, so it adds a webhook that can only fail, and waits for that to happen.
func (c *Cluster) WaitForWebhooks(ctx context.Context) error {
	name := "canary-" + rand.String(8) + ".test.csrgate.io"
	labels := map[string]string{name: ""}
	configurations := c.Admin.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	if _, err := configurations.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name:                    name,
			ClientConfig:            admissionv1.WebhookClientConfig{URL: &c.URL},
			ObjectSelector:          &metav1.LabelSelector{MatchLabels: labels},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	if err := Wait(ctx, func() error {
		_, err := c.Admin.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil && strings.Contains(err.Error(), "failed calling webhook \""+name) {
			return nil
		}
		return fmt.Errorf("the API server does not call %s yet: %v", name, err) //nolint:errorlint // err may be nil
	}); err != nil {
		return err
	}
	return configurations.Delete(ctx, name, metav1.DeleteOptions{})
}
