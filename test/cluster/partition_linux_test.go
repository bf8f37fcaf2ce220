//go:build process

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

// detour is the loopback address at which nodes reach each other through proxies.
const detour = "127.0.0.2"

func TestAMinorityConfirmsNothingAndHeals(t *testing.T) {
	t.Parallel()
	// With relay, the load stays with the node that it was given.
	f := layOut(t, nodeproc.Settings{"listen.relay": true, "cluster.advertise": detour})
	network, lonely := f.proxied(), f.Nodes[0]
	f.startAll()
	f.createNamespace(1)
	l := f.loadAt(lonely.URL(), 2)
	f.move(f.settled()[0], lonely)
	l.resumes()
	f.awaitSafeToStop(lonely)

	network.side.Store(&map[*nodeproc.Node]int{f.Nodes[1]: f.Nodes[1].PID(), f.Nodes[2]: f.Nodes[2].PID()})
	before := l.counts()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	f.await("refusal of /readyz", func() error {
		if call(ctx, lonely, http.MethodGet, "/readyz") == nil {
			return errors.New("it is ready")
		}
		return nil
	})
	producer := f.via(f.Nodes[1]).Producer(pulsar.ProducerOptions{Topic: namespace + "/majority"})
	_, err := producer.Send(ctx, &pulsar.ProducerMessage{})
	f.must(err)
	producer.Close()
	l.confirmsNothingFor(15 * time.Second)
	f.must(l.each(func(i int, w *flow) bool { return w.confirmed <= before[i] })())

	network.side.Store(nil)
	l.resumes()
	f.awaitSafeToStop(f.Nodes[1])
	f.move(f.settled()[0], lonely)
	l.audit()
}

// A network carries all that nodes say to each other.
type network struct {
	ctx context.Context
	// side, if set, has the nodes that still reach each other, and their process
	// ids. All other traffic is held, as TCP holds it while packets are dropped.
	side atomic.Pointer[map[*nodeproc.Node]int]
}

func (f fixture) proxied() *network {
	w := &network{ctx: f.t.Context()}
	var peers []string
	for _, n := range f.Nodes {
		peers = append(peers, fmt.Sprint(detour, ":", n.Setting("cluster.port")))
	}
	for _, n := range f.Nodes {
		n.Set(nodeproc.Settings{"cluster.peers": peers})
		for _, port := range []any{n.Setting("cluster.port"), n.Setting("cluster.actor_port")} {
			listener, err := net.Listen("tcp", fmt.Sprint(detour, ":", port))
			f.must(err)
			f.t.Cleanup(func() { _ = listener.Close() })
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					go w.carry(conn, n, fmt.Sprint("127.0.0.1:", port))
				}
			}()
		}
	}
	return w
}

func (w *network) carry(in net.Conn, to *nodeproc.Node, address string) {
	defer in.Close()
	out, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer out.Close()
	var (
		judged sync.Once
		spared bool
	)
	held := func() bool {
		side := w.side.Load()
		if side != nil {
			judged.Do(func() { spared = (*side)[to] != 0 && dialledBy(in, *side) })
		}
		return side != nil && !spared && w.ctx.Err() == nil
	}
	ended := make(chan struct{}, 2)
	for _, ends := range [][2]net.Conn{{in, out}, {out, in}} {
		go func() {
			_, _ = io.Copy(ends[0], gate{ends[1], held}) // The nodes see for themselves that it has ended.
			ended <- struct{}{}
		}()
	}
	<-ended
}

// A gate keeps what it has read to itself, even the end, while it is held.
type gate struct {
	io.Reader
	held func() bool
}

func (g gate) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	for g.held() {
		time.Sleep(pollInterval)
	}
	return n, err
}

// dialledBy reports whether one of the processes has the other end of conn.
func dialledBy(conn net.Conn, pids map[*nodeproc.Node]int) bool {
	port := func(a net.Addr) string { return fmt.Sprintf(":%04X", a.(*net.TCPAddr).Port) }
	table, _ := os.ReadFile("/proc/net/tcp")
	sockets := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		const local, remote, inode = 1, 2, 9
		if row := strings.Fields(line); strings.HasSuffix(row[local], port(conn.RemoteAddr())) && strings.HasSuffix(row[remote], port(conn.LocalAddr())) {
			sockets["socket:["+row[inode]+"]"] = true
		}
	}
	for _, pid := range pids {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, file := range files {
			if target, _ := os.Readlink(file); sockets[target] {
				return true
			}
		}
	}
	return false
}
