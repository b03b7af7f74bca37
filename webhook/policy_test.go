package webhook_test

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/webhook"
)

func TestACallerThatKeepsVettingBusyStopsNoEdit(t *testing.T) {
	const review = `{"request": {"uid": "` + reviewUID + `", "object": {"data": {"settings.yaml": ""}}}}`
	begun, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(webhook.New(webhook.Options{Vet: func(context.Context, policy.Files) ([]string, error) {
		close(begun)
		<-release
		return nil, nil
	}}))
	defer server.Close()
	first := make(chan bool)
	go func() { first <- post(t, server, "/policy", strings.NewReader(review)).Allowed }()
	<-begun

	got := post(t, server, "/policy?timeout=1s", strings.NewReader(review))
	wantAnswer(t, got, "")
	if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "too busy") {
		t.Errorf("the warnings are %q", got.Warnings)
	}
	close(release)
	<-first
}
