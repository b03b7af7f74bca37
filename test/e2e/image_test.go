//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/csrgate/csrgate/internal/version"
)

const (
	imageRepository = "localhost/csrgate"
	// nextTag is a second name of the image, to upgrade to.
	nextTag    = "next"
	pauseImage = "localhost/pause:1"
)

// buildImage builds the repository's Dockerfile and hands the image to containerd.
func buildImage(t *testing.T) {
	dockerfile, err := os.ReadFile(inCheckout(t, "Dockerfile"))
	check(t, err)
	golang := regexp.MustCompile(`(?m)^FROM .*?(\S*golang:[^\s@]+)`).FindSubmatch(dockerfile)
	if golang == nil {
		t.Fatal("the Dockerfile does not build FROM a golang image")
	}
	// No registry is in reach, so the Go image is an empty one into which the build mounts the host's programs and caches.
	standIn := run(t, buildah("from", "scratch"))
	root := run(t, buildah("mount", standIn))
	for _, dir := range []string{"bin", "lib", "lib64"} {
		check(t, os.Symlink("usr/"+dir, filepath.Join(root, dir)))
	}
	check(t, os.Mkdir(filepath.Join(root, "tmp"), 0o777))
	run(t, buildah("config", "--env=PATH=/host/GOROOT/bin:/usr/bin", "--env=GOPROXY=off",
		"--env=GOMODCACHE=/host/GOMODCACHE", "--env=GOCACHE=/host/GOCACHE", standIn))
	run(t, buildah("commit", "--rm", standIn, string(golang[1])))

	image := imageRepository + ":" + version.Version
	build := buildah("build", "--isolation=chroot", "--pull-never", "--tag="+image, "--volume=/usr:/usr:ro")
	for _, variable := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		build.Args = append(build.Args, fmt.Sprintf("--volume=%s:/host/%s", goEnv(t, variable), variable))
	}
	build.Args = append(build.Args, inCheckout(t, "."))
	run(t, build)
	loadImage(t, image)
	run(t, ctr("images", "tag", "--force", image, imageRepository+":"+nextTag))
}

// loadPauseImage provides the program that holds each pod's namespaces.
func loadPauseImage(t *testing.T) {
	catatonit, err := exec.LookPath("catatonit")
	check(t, err)
	container := run(t, buildah("from", "scratch"))
	run(t, buildah("copy", container, catatonit, "/pause"))
	run(t, buildah("config", `--entrypoint=["/pause", "-P"]`, container))
	run(t, buildah("commit", "--rm", container, pauseImage))
	loadImage(t, pauseImage)
}

func loadImage(t *testing.T, image string) {
	archive := filepath.Join(t.TempDir(), "image.tar")
	run(t, buildah("push", image, "docker-archive:"+archive+":"+image))
	run(t, ctr("images", "import", archive))
}

func buildah(args ...string) *exec.Cmd {
	return exec.Command("buildah", append([]string{"--storage-driver=vfs", "--root=/var/lib/buildah", "--runroot=/run/buildah"}, args...)...)
}

func goEnv(t *testing.T, variable string) string {
	t.Helper()
	return run(t, exec.Command("go", "env", variable))
}
