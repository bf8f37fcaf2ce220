package nodeproc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// stopTimeout is how long a node has to exit after SIGTERM. It outlasts the node's own
// waits for heirs and for clients, which come to 40 s.
const stopTimeout = time.Minute

// A Node is a directory, a pair of ports, and at most one process that serves
// from them. Its methods are for one goroutine at a time, except that URL,
// AdminURL and DataDir may be called from any.
type Node struct {
	binary   string
	prefix   []string // a command that turns into the binary
	dir      string
	settings Settings
	address  address
	process  *process // nil between Stop or Kill and Restart
}

type process struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once cmd.ProcessState is set
	// logOffset is where its part of the log begins.
	logOffset int
}

// Start runs binary with its data, settings and log under dir, and returns
// once the node serves. After an error no process is left; otherwise the
// caller ends it with [Node.Stop] or [Node.Kill]. The context bounds only the
// start.
func Start(ctx context.Context, binary, dir string, settings Settings) (*Node, error) {
	// A port that the system chose could be given to another while the node is down.
	port, err := FreePorts(2)
	if err != nil {
		return nil, err
	}
	n := &Node{binary: binary, dir: dir}
	n.Set(Settings{"listen.pulsar": port, "listen.http": port + 1})
	n.Set(settings)
	if n.address, err = n.launch(ctx); err != nil {
		return nil, err
	}
	return n, nil
}

// URL returns the node's pulsar:// address.
func (n *Node) URL() string { return n.address.url }

// AdminURL returns the node's http:// address.
func (n *Node) AdminURL() string { return n.address.adminURL }

// DataDir returns the directory that holds the node's journal.
func (n *Node) DataDir() string { return filepath.Join(n.dir, "data") }

// Restart starts a stopped or killed node on the same directory and ports, and
// returns once it serves.
func (n *Node) Restart(ctx context.Context) error {
	_, err := n.launch(ctx)
	return err
}

// An Exit tells of a process that has ended unasked.
type Exit struct {
	State *os.ProcessState
	// Log is what it printed, and Served whether it had become ready.
	Log    string
	Served bool
}

// Exited reports whether the node has ended unasked. It then no longer counts as running.
func (n *Node) Exited() (Exit, bool) {
	p := n.process
	if p == nil || !p.ended() {
		return Exit{}, false
	}
	n.process = nil
	log := n.LogSince(p.logOffset)
	_, served := announced(log)
	return Exit{p.cmd.ProcessState, log, served}, true
}

// Stop sends SIGTERM and waits for the exit. It is an error if the node had
// already died, exits with a status other than 0, or has to be killed.
func (n *Node) Stop() error {
	p, err := n.release()
	if err != nil {
		return fmt.Errorf("stop the node: %w", err)
	}
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		p.kill()
		return fmt.Errorf("stop the node: %w", err)
	}
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.dumpStacks()
		return fmt.Errorf("stop the node: still running %v after SIGTERM; its log ends with its goroutines", stopTimeout)
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("stop the node: %v after SIGTERM; see its log", p.cmd.ProcessState)
	}
	return nil
}

// Kill is kill -9, and returns once the directory and the ports are free. It
// is an error if the node had already died, so that a crash of its own making
// does not pass for the one that the test asked for.
func (n *Node) Kill() error {
	p, err := n.release()
	if err != nil {
		return fmt.Errorf("kill the node: %w", err)
	}
	p.kill()
	return nil
}

// release hands over the live process for the caller to end.
func (n *Node) release() (*process, error) {
	p := n.process
	if p == nil {
		return nil, errors.New("it is not running; call Restart first")
	}
	n.process = nil
	if p.ended() {
		return nil, fmt.Errorf("it had already ended (%v); see its log", p.cmd.ProcessState)
	}
	return p, nil
}

func (n *Node) launch(ctx context.Context) (address, error) {
	if err := n.Spawn(); err != nil {
		return address{}, err
	}
	p := n.process
	addr, err := n.awaitReady(ctx, p)
	if err != nil {
		p.kill()
		n.process = nil
		return address{}, fmt.Errorf("start the node: %w; its log:\n%s", err, n.LogSince(p.logOffset))
	}
	return addr, nil
}

// Spawn is [Node.Restart] that does not wait for the node to serve.
func (n *Node) Spawn() error {
	if n.process != nil {
		return errors.New("restart the node: it is still running; call Stop or Kill first")
	}
	config := n.ConfigFile()
	if err := n.settings.write(config); err != nil {
		return err
	}
	log, err := os.OpenFile(n.logPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	args := slices.Concat(n.prefix, []string{n.binary, "--config", config})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = environment()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = dieWithParent()
	p := &process{cmd: cmd, exited: make(chan struct{}), logOffset: n.LogSize()}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the node: %w", err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState says the same.
		close(p.exited)
	}()
	n.process = p
	return nil
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.exited
}

// dumpStacks ends a stuck process with SIGQUIT, on which Go prints every
// goroutine.
func (p *process) dumpStacks() {
	_ = p.cmd.Process.Signal(syscall.SIGQUIT) // The kill below covers a failure.
	select {
	case <-p.exited:
	case <-time.After(5 * time.Second):
		p.kill()
	}
}
