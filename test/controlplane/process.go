package controlplane

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Process is a program that can be started and stopped many times, and never outlives this one.
type Process struct {
	Path string
	Args []string
	// Env adds to this program's environment.
	Env []string
	// Output names the files that every run appends to: OUTPUT.out for stdout and OUTPUT.log for stderr.
	Output string

	current atomic.Pointer[run]
}

type run struct {
	process *os.Process
	ended   chan struct{}
	result  error // set before ended is closed
}

// Start runs the program in the background.
func (p *Process) Start() error {
	if p.Running() {
		return fmt.Errorf("%s is already running", p.Output)
	}
	const appending = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	stdout, err := os.OpenFile(p.Output+".out", appending, 0o600)
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := os.OpenFile(p.Output+".log", appending, 0o600)
	if err != nil {
		return err
	}
	defer stderr.Close()

	command := exec.Command(p.Path, p.Args...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), p.Env...), stdout, stderr
	// In a group of its own it misses Ctrl-C, and is stopped in good order by whoever started it.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return err
	}
	watchdog, err := killWhenOrphaned(command.Process.Pid)
	if err != nil {
		_ = command.Process.Kill()
		return err
	}
	r := &run{process: command.Process, ended: make(chan struct{})}
	p.current.Store(r)
	go func() {
		r.result = command.Wait()
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
		close(r.ended)
	}()
	return nil
}

// killWhenOrphaned starts a shell that reads a pipe from this program. The pipe closes however this
// program ends, SIGKILL included; unlike Linux's parent-death signal, that works on macOS too.
func killWhenOrphaned(pid int) (*exec.Cmd, error) {
	watchdog := exec.Command("sh", "-c", `read -r _; kill -9 "$0"`, strconv.Itoa(pid))
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	return watchdog, watchdog.Start()
}

// Stop sends SIGTERM and waits. It returns an error unless the program exits in time with status 0.
func (p *Process) Stop() error {
	r := p.current.Load()
	if r == nil {
		return nil
	}
	_ = r.process.Signal(syscall.SIGTERM)
	select {
	case <-r.ended:
	case <-time.After(patience):
		p.Kill()
	}
	if r.result != nil {
		return p.failure()
	}
	return nil
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	if r := p.current.Load(); r != nil {
		_ = r.process.Kill()
		<-r.ended
	}
}

// Running reports whether the program has been started and has not ended.
func (p *Process) Running() bool {
	r := p.current.Load()
	if r == nil {
		return false
	}
	select {
	case <-r.ended:
		return false
	default:
		return true
	}
}

// PID returns the process id of the latest run.
func (p *Process) PID() int { return p.current.Load().process.Pid }

// Stdout returns what all runs have written to standard output.
func (p *Process) Stdout() string { return p.read(".out") }

// Stderr returns what all runs have written to standard error.
func (p *Process) Stderr() string { return p.read(".log") }

// Tail returns the end of Stderr, to explain a failure.
func (p *Process) Tail() string {
	lines := strings.SplitAfter(p.Stderr(), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "")
}

func (p *Process) read(extension string) string {
	text, _ := os.ReadFile(p.Output + extension) // absent until the first run
	return string(text)
}

// failure describes a run that has ended.
func (p *Process) failure() error {
	return fmt.Errorf("%s ended (%v):\n%s", filepath.Base(p.Output), p.current.Load().result, p.Tail()) //nolint:errorlint // the result may be nil
}
