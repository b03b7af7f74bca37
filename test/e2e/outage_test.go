//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/csrgate/csrgate/test/controlplane"
)

const unanswered = `failed calling webhook "approval.csrgate.io"`

func outage(t *testing.T, c *cluster) {
	c.install(t)
	ctx := t.Context()
	c.scale(t, 0)

	pending := submit(t, c.Admin, controlplane.ClientRequest(goodName))
	check(t, failsWith(c.Admin.Approve(ctx, pending.Name), unanswered))
	_, err := output(c.command(t, "csrgate", "status"))
	check(t, failsWith(err, "exit status 1"))
	c.kubectl(t, "certificate", "deny", pending.Name)

	urgent := submit(t, c.Admin, controlplane.ClientRequest(goodName))
	c.kubectl(t, "certificate", "approve", urgent.Name, "--as=alice", "--as-group=approvers", "--as-group="+outageGroup)
	_, err = c.Admin.WaitForCertificate(ctx, urgent.Name)
	check(t, err)

	bootstrapper, err := c.Bootstrapper(ctx)
	check(t, err)
	joining := submit(t, bootstrapper, controlplane.NodeClientRequest("newcomer"))
	eventually(t, func() error { return mentions(c.ControllerManager.Stderr(), joining.Name, "failed calling webhook") })

	// With an hour left of a year, the kubelet renews at once.
	c.restartKubelet(t, func() { c.ageCertificate(t, clientCertificate, time.Hour) })
	awaitFreshCertificate(t, clientCertificate)
	check(t, mentions(c.kubectl(t, "get", "csr", joining.Name), "Pending"))

	c.scale(t, 2)
	eventually(t, func() error { return c.approvalsJudged(ctx) })
	_, err = c.Admin.WaitForCertificate(ctx, joining.Name)
	check(t, err)
}

func (c *cluster) scale(t *testing.T, replicas int) {
	t.Helper()
	c.kubectl(t, "scale", "--namespace="+namespace, "deployment", release, fmt.Sprint("--replicas=", replicas))
	c.awaitReplicas(t, replicas)
}
