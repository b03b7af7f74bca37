package controlplane_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/csrgate/csrgate/test/controlplane"
)

func TestAProcessDiesWithAParentThatIsKilled(t *testing.T) {
	if dir := os.Getenv("PARENT_DIR"); dir != "" {
		child := &controlplane.Process{Path: "sleep", Args: []string{"600"}, Output: filepath.Join(dir, "child")}
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Println(child.PID())
		time.Sleep(time.Minute)
		return
	}
	parent := exec.Command(os.Args[0], "-test.run="+t.Name())
	parent.Env = append(os.Environ(), "PARENT_DIR="+t.TempDir())
	output, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	pid, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	alive := func() bool {
		state, _ := exec.Command("ps", "-o", "state=", "-p", strings.TrimSpace(pid)).Output()
		return len(state) > 0 && state[0] != 'Z'
	}
	if !alive() {
		t.Fatalf("the child %q never ran", pid)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	if err := controlplane.Wait(t.Context(), func() error {
		if alive() {
			return fmt.Errorf("the child %q still runs", pid)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}
