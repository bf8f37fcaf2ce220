package clustercmd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const maxDevNodes = 9

// A devCluster is node processes on loopback. Each takes the next ports.
type devCluster struct {
	nodes                      int
	dir                        string
	pulsar, http, clusterPorts int
}

// NewDev returns the command that runs a cluster on this machine.
func NewDev() *cobra.Command {
	var d devCluster
	cmd := &cobra.Command{
		Use: "dev", Short: "Run a cluster on this machine, until interrupted", Args: cobra.NoArgs,
		Long: `Run a cluster on this machine, each node a process of its own. Kill one to watch
a failover; it is started again after 15 seconds.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if d.nodes < 1 || d.nodes > maxDevNodes {
				return cli.Usage("--nodes is %d: want 1 to %d", d.nodes, maxDevNodes)
			}
			return d.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&d.nodes, "nodes", 3, "how many nodes to run")
	flags.StringVar(&d.dir, "data-dir", "./data/dev", "keep the nodes' data under `DIR`")
	flags.IntVar(&d.pulsar, "pulsar-port", 6650, "the first node's Pulsar `PORT`; each next has the next")
	flags.IntVar(&d.http, "http-port", 8080, "the first node's HTTP `PORT`; each next has the next")
	flags.IntVar(&d.clusterPorts, "cluster-port", 7650, "the first `PORT` between nodes; each node takes two")
	return cmd
}

const restartPause = 15 * time.Second

func (d devCluster) run(ctx context.Context, out, logs io.Writer) error {
	ctx, stopAll := context.WithCancel(ctx)
	defer stopAll()
	// Nothing stored depends on the secret, so each run has its own.
	secret, failures := rand.Text(), make([]error, d.nodes)
	var nodes sync.WaitGroup
	for i := range d.nodes {
		nodes.Go(func() {
			defer stopAll()
			failures[i] = d.supervise(ctx, i, secret, out, logs)
		})
	}
	nodes.Wait()
	return errors.Join(failures...)
}

// supervise gives up on a node that ends before it has ever been ready.
func (d devCluster) supervise(ctx context.Context, i int, secret string, out, logs io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Another node on this port would answer for one that has failed to start.
	taken, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", d.http+i))
	if err == nil {
		err = taken.Close()
	}
	if err != nil {
		return fmt.Errorf("%w; stop what uses that port, or change --http-port", err)
	}
	for {
		cmd := exec.CommandContext(ctx, self, "node")
		cmd.Env, cmd.Stderr = append(os.Environ(), d.settings(i, secret)...), logs
		cmd.Cancel, cmd.SysProcAttr = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, childAttributes()
		if err := cmd.Start(); err != nil {
			return err
		}
		running, ended := context.WithCancel(ctx)
		ready := make(chan bool, 1)
		go func() { ready <- d.announce(running, i, cmd.Process.Pid, out) }()
		err := cmd.Wait()
		ended()
		switch {
		case ctx.Err() != nil:
			return nil
		case !<-ready:
			return fmt.Errorf("node n%d did not start (%w); its log is above", i+1, err)
		}
		fmt.Fprintf(out, "n%d has ended, and starts again in %v\n", i+1, restartPause)
		if !sleep.For(ctx, restartPause) {
			return nil
		}
	}
}

func (d devCluster) announce(ctx context.Context, i, pid int, out io.Writer) bool {
	node := rest.New(fmt.Sprintf("http://127.0.0.1:%d", d.http+i), "")
	for {
		if !sleep.For(ctx, pollInterval) {
			return false
		}
		if node.Call(ctx, http.MethodGet, "/readyz", nil, nil) == nil {
			fmt.Fprintf(out, "n%d is ready: pulsar://127.0.0.1:%d %s, process %d\n", i+1, d.pulsar+i, node.URL(), pid)
			return true
		}
	}
}

func (d devCluster) settings(i int, secret string) []string {
	var peers []string
	for j := range d.nodes {
		if d.nodes > 1 {
			peers = append(peers, fmt.Sprintf("127.0.0.1:%d", d.clusterPorts+2*j))
		}
	}
	name, replicas := fmt.Sprintf("n%d", i+1), 3
	if d.nodes < replicas {
		replicas = 1
	}
	return []string{
		"GEMINGA_NODE_NAME=" + name, "GEMINGA_NODE_DATA_DIR=" + filepath.Join(d.dir, name), "GEMINGA_LISTEN_HOST=127.0.0.1",
		fmt.Sprint("GEMINGA_LISTEN_PULSAR=", d.pulsar+i), fmt.Sprint("GEMINGA_LISTEN_HTTP=", d.http+i),
		fmt.Sprint("GEMINGA_CLUSTER_PORT=", d.clusterPorts+2*i), fmt.Sprint("GEMINGA_CLUSTER_ACTOR_PORT=", d.clusterPorts+2*i+1),
		"GEMINGA_CLUSTER_PEERS=" + strings.Join(peers, ","), "GEMINGA_CLUSTER_SECRET=" + secret,
		fmt.Sprint("GEMINGA_CLUSTER_REPLICAS=", replicas),
	}
}
