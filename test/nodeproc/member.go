package nodeproc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/geminga-mq/geminga/internal/admin"
)

// Name returns the node's node.name, if that is set.
func (n *Node) Name() string {
	name, _ := n.settings["node.name"].(string)
	return name
}

// Setting returns what the node is given for a key, or nil.
func (n *Node) Setting(key string) any { return n.settings[key] }

// Set lays settings over the node's, from its next start on.
func (n *Node) Set(settings Settings) {
	all := Settings{}
	maps.Copy(all, n.settings)
	maps.Copy(all, settings)
	n.settings = all.withDefaults(n.DataDir())
}

// PeerAddress returns how cluster.peers lists a node of a [Cluster].
func (n *Node) PeerAddress() string {
	return fmt.Sprint(n.settings["listen.host"], ":", n.settings["cluster.port"])
}

// Relocate has a node that has yet to start listen on another host's address. Its
// binary is run through prefix, a command that must exec it, as nsenter does.
func (n *Node) Relocate(host string, prefix ...string) {
	n.Set(Settings{"listen.host": host, "listen.allow_unauthenticated": true})
	n.prefix = prefix
	n.address.url = fmt.Sprint("pulsar://", host, ":", n.settings["listen.pulsar"])
	n.address.adminURL = fmt.Sprint("http://", host, ":", n.settings["listen.http"])
}

// ConfigFile returns the file that has the settings of the node's last start.
func (n *Node) ConfigFile() string { return filepath.Join(n.dir, "node.yaml") }

// Running reports whether the node was started, and not stopped or killed since.
func (n *Node) Running() bool { return n.process != nil }

// PID returns the id of the running node's process.
func (n *Node) PID() int { return n.process.cmd.Process.Pid }

// Pause is SIGSTOP. On Linux it returns once that has taken hold: the thread that gets the
// signal may be in an fsync, and the others work on until it is back.
func (n *Node) Pause() error {
	if err := n.signal(syscall.SIGSTOP); err != nil {
		return err
	}
	for deadline := time.Now().Add(stopTimeout); anyThreadRuns(n.PID()); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return fmt.Errorf("pause the node: still running %v after SIGSTOP", stopTimeout)
		}
	}
	return nil
}

// awake matches the states of a thread that is neither stopped nor dead.
var awake = regexp.MustCompile(`(?m)^State:\s+[RSD]`)

func anyThreadRuns(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid)) // The pattern is sound.
	return slices.ContainsFunc(threads, func(path string) bool {
		status, _ := os.ReadFile(path) // The thread may have ended.
		return awake.Match(status)
	})
}

// Resume is SIGCONT.
func (n *Node) Resume() error { return n.signal(syscall.SIGCONT) }

func (n *Node) signal(signal syscall.Signal) error {
	if !n.Running() {
		return errors.New("signal the node: it is not running; call Restart first")
	}
	return n.process.cmd.Process.Signal(signal)
}

// Wipe empties the data directory, which may be a mount point, of a node that does not run.
func (n *Node) Wipe() error {
	if n.Running() {
		return errors.New("wipe the node: it is still running; call Stop or Kill first")
	}
	entries, err := os.ReadDir(n.DataDir())
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(n.DataDir(), entry.Name())))
	}
	return err
}

// Ready reports whether the node answers /readyz with success. It may be called from any goroutine.
func (n *Node) Ready(ctx context.Context) bool { return serves(ctx, n.AdminURL()) }

// Status returns the cluster as the node sees it. It may be called from any goroutine.
func (n *Node) Status(ctx context.Context) (view admin.ClusterView, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, n.AdminURL()+"/api/v1/cluster", nil)
	if err != nil {
		return view, err
	}
	req.Close = true // A pooled connection would outlive the process.
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return view, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return view, fmt.Errorf("GET %s: %s", req.URL, resp.Status)
	}
	err = json.NewDecoder(resp.Body).Decode(&view)
	return view, err
}
