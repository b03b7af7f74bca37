package main

import (
	"context"
	"crypto/sha256"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/csrgate/csrgate/test/controlplane"
)

const (
	usualNodes  = 5000
	connections = 8
)

func nodeName(i int) string { return fmt.Sprintf("worker-%d", i) }

// nodeAddresses are in the range set aside for benchmarks. Nothing dials them.
func nodeAddresses(i int) []string {
	return []string{fmt.Sprintf("198.18.%d.%d", i/250, 1+i%250), nodeName(i) + ".nodes.example.com"}
}

// node is about 7 KB of JSON. Past usualNodes it lacks the images, which csrgate drops, to spare the API server.
func node(i int) *corev1.Node {
	n := controlplane.Node(nodeName(i), nodeAddresses(i)...)
	n.Labels = map[string]string{
		"beta.kubernetes.io/arch": "amd64", "beta.kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux",
		corev1.LabelHostname: n.Name, corev1.LabelInstanceTypeStable: "standard-8", "node-role.kubernetes.io/worker": "",
		corev1.LabelTopologyRegion: "north", corev1.LabelTopologyZone: fmt.Sprintf("north-%d", i%3), "example.com/pool": "general",
	}
	for _, kind := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()})
	}
	for image := 0; image < 30 && i < usualNodes; image++ {
		name := fmt.Sprintf("registry.example.com/team/image-%d", image)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{
			Names: []string{fmt.Sprintf("%s@sha256:%x", name, sha256.Sum256([]byte(name))), name + ":v1.2.3"}, SizeBytes: 123456789,
		})
	}
	return n
}

// growTo adds Nodes until the cluster has that many, and restarts csrgate, so that its memory includes a start-up.
func (b *bench) growTo(ctx context.Context, count int) error {
	first := b.nodes
	if first >= count {
		return nil
	}
	b.csrgate.process.Kill()
	if err := inParallel(count-first, func(i int) error {
		_, err := b.cluster.Admin.CoreV1().Nodes().Create(ctx, node(first+i), metav1.CreateOptions{})
		return err
	}); err != nil {
		return err
	}
	b.nodes = count
	return b.restart(ctx)
}

func inParallel(count int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(connections)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}
