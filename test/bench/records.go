package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/csrgate/csrgate/internal/audit"
	"github.com/csrgate/csrgate/internal/kube/issued"
	"github.com/csrgate/csrgate/test/controlplane"
)

// records are what a gate leaves behind: refused CSRs with their Events, entries of the ledger, and a log of both.
type records struct {
	*bench
	count int
	log   string
	// issuedLines are the log's lines on the certificates.
	issuedLines [][]byte
}

func (r *records) growTo(ctx context.Context, count int) error {
	ledger, err := issued.NewClient(r.cluster.Admin.Config)
	if err != nil {
		return err
	}
	r.issuedLines = append(r.issuedLines, make([][]byte, count-r.count)...)
	if err := inParallel(count-r.count, func(i int) error {
		return errors.Join(r.addRefusal(ctx, r.count+i), r.addCertificate(ctx, ledger, r.count+i))
	}); err != nil {
		return err
	}
	r.count = count
	if _, err := r.csrgate.cpu(); err != nil { // It waits for the Events and the log.
		return err
	}
	return os.WriteFile(r.log, append([]byte(r.csrgate.process.Stdout()), bytes.Join(r.issuedLines, []byte("\n"))...), 0o600)
}

func (r *records) addRefusal(ctx context.Context, i int) error {
	node := nodeName(i % r.nodes)
	refused, err := r.file(ctx, controlplane.Kubelet(node), controlplane.ServingRequest(node, node, "203.0.113.7"))
	if err == nil && r.cluster.Admin.Approve(ctx, refused.Name) == nil {
		return fmt.Errorf("%s was approved", refused.Name)
	}
	return err
}

func (r *records) addCertificate(ctx context.Context, ledger *issued.Client, i int) error {
	holder := controlplane.User{Name: developerName(i), Groups: []string{"developers"}}
	request := controlplane.WithApproval(unfiled(i, controlplane.Person("dev"), controlplane.ClientRequest(holder.Name, holder.Groups...)))
	request.Status.Certificate = r.cluster.CA.Issue(holder).Cert
	entry, err := issued.New(request, time.Now())
	if err != nil {
		return err
	}
	r.issuedLines[i], err = audit.IssuedLine(request, nil, time.Now())
	return errors.Join(err, ledger.Create(ctx, entry))
}
