package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/csrgate/csrgate/internal/csr"
	"github.com/csrgate/csrgate/internal/kube/watcher"
)

// A caller counts as confirmed for confirmedTime after the API server had a CSR that it described.
const confirmedTime, maxConfirmedCallers = time.Hour, 1024

var errUnconfirmed = errors.New("the API server has no such CSR")

// Claim is what a review said of a CSR.
type Claim struct {
	// Namespaced says that the review was of a CertificateRequest, and so that Batch.CSR is NAMESPACE/NAME.
	Namespaced bool
	UID        string
	Caller     string
	// Spec is zero if the review was cut short.
	Spec [sha256.Size]byte
}

func specDigest(o *csr.Object) (digest [sha256.Size]byte) {
	if len(o.Spec.Request) == 0 {
		return digest
	}
	s := o.Spec
	if s.IssuerRef != nil { // An external issuer's signer is not in the stored request.
		s.SignerName = fmt.Sprint(*s.IssuerRef, s.IsCA)
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %s", s.SignerName, s.Username, s.Groups, s.Usages, s.Request))
}

func (e *Events) isConfirmed(caller string) bool {
	_, confirmed := e.confirmed.Get(caller)
	return confirmed
}

// confirm checks that the API server has the CSR that the review described, with the same uid and spec.
func (e *Events) confirm(ctx context.Context, batch Batch) (err error) {
	if watched := e.watched.Load(); watched == nil || !watched.has(batch.CSR, batch.Claim) {
		err = e.confirmByReading(ctx, batch.CSR, batch.Claim)
	}
	if err == nil {
		e.confirmed.Add(batch.Claim.Caller, nil, confirmedTime)
	}
	return err
}

func (e *Events) confirmByReading(ctx context.Context, key string, claim *Claim) error {
	namespace, name := "", key
	if claim.Namespaced {
		namespace, name, _ = strings.Cut(key, "/")
	}
	if name == "" || len(content.IsPathSegmentName(name))+len(content.IsPathSegmentName(namespace)) > 0 {
		return errUnconfirmed
	}
	stored, err := watcher.GetRequest(ctx, e.client, namespace, name)
	if apierrors.IsNotFound(err) {
		return errUnconfirmed
	} else if err != nil {
		return err
	}
	if string(stored.UID) != claim.UID || claim.Spec != [sha256.Size]byte{} && claim.Spec != specDigest(csr.FromKubernetes(stored)) {
		return errUnconfirmed
	}
	return nil
}
