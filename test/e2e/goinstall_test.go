//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/csrgate/csrgate/internal/version"
	"github.com/csrgate/csrgate/test/controlplane"
)

// goInstall puts csrgate in the directory as `go install` does from a release. A snapshot of the
// checkout in a local repository stands in for GitHub, and the module cache for the proxy.
func goInstall(t *testing.T, bin string) {
	const module = "github.com/csrgate/csrgate"
	repository, modules := t.TempDir(), goEnv(t, "GOMODCACHE")
	install := exec.Command("sh", "-ec", `
		git init --quiet --bare
		git --git-dir=. --work-tree="$CHECKOUT" add --all
		git --git-dir=. --work-tree="$CHECKOUT" -c user.name=e2e -c user.email=e2e@localhost commit --quiet --message=Release
		go install `+module+`/cmd/csrgate@"$(git rev-parse HEAD)"`)
	install.Dir = repository
	install.Env = append(os.Environ(), "CHECKOUT="+inCheckout(t, "."), "GOBIN="+bin,
		"GOPROXY=file://"+modules+"/cache/download", "GONOPROXY="+module, "GOSUMDB=off",
		"GIT_CONFIG_GLOBAL="+writeFile(t, repository+".gitconfig", `[url "file://`+repository+`"] insteadOf = https://`+module))
	run(t, install)
}

func installedProgram(t *testing.T, c *cluster) {
	c.install(t)
	check(t, mentions(run(t, c.command(t, "csrgate", "version")), version.Version))

	good, bad := submit(t, c.Admin, controlplane.ClientRequest(goodName)), submit(t, c.Admin, controlplane.ClientRequest(badName))
	run(t, c.command(t, "csrgate", "check", good.Name))
	_, err := output(c.command(t, "csrgate", "check", bad.Name))
	check(t, failsWith(err, "exit status 1", "reserved-identity"))

	// Only a real kubelet can give `gather` the replicas' logs.
	c.giveServingCertificate(t)
	c.awaitLogs(t)
	bundle := filepath.Join(t.TempDir(), "bug.tar.gz")
	run(t, c.command(t, "csrgate", "gather", "--output="+bundle))
	extract := func(name string) string { return run(t, exec.Command("tar", "-xzOf", bundle, "bug/"+name)) }
	check(t, mentions(extract("logs/"+c.awaitReplicas(t, 2)[0].Name+".log"), "Policy in force"))
	if missing := extract("missing.txt"); missing != "" {
		t.Errorf("gather could not read:\n%s", missing)
	}
}
