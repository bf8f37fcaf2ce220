//go:build process

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
	"github.com/geminga-mq/geminga/test/rig"
)

const (
	namespace     = "public/shop"
	namespacePath = "/admin/v2/namespaces/" + namespace
	// patience is how long a test waits for what must happen. None measures by it.
	patience     = 90 * time.Second
	pollInterval = 50 * time.Millisecond
)

// A fixture is a test's cluster. A failure of any of its methods ends the test.
type fixture struct {
	*nodeproc.Cluster
	t *testing.T
}

// layOut returns three founders, and starts none.
func layOut(t *testing.T, settings nodeproc.Settings) fixture {
	all := nodeproc.Settings{
		"broker.deduplication": true, "broker.ledger.max_entries": 200, "cluster.balancer": "manual", "node.memory": "128MiB", "log.level": "debug",
	}
	maps.Copy(all, settings)
	return fixture{nodeproc.ClusterForTest(t, 3, all), t}
}

// found returns three running nodes, whose namespace has so many bundles.
func found(t *testing.T, bundles int, settings nodeproc.Settings) fixture {
	f := layOut(t, settings)
	f.startAll()
	f.createNamespace(bundles)
	return f
}

func (f fixture) must(err error) {
	f.t.Helper()
	require.NoError(f.t, err)
}

// say stamps a step, to be read beside the nodes' logs.
func (f fixture) say(format string, args ...any) {
	f.t.Helper()
	f.t.Log(time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (f fixture) startAll() {
	f.t.Helper()
	f.say("start all that are down")
	f.must(f.Start(f.t.Context()))
}

func (f fixture) kill(n *nodeproc.Node) {
	f.t.Helper()
	f.say("kill %s", n.Name())
	f.must(n.Kill())
}

func (f fixture) add() *nodeproc.Node {
	f.t.Helper()
	f.say("add a node")
	n, err := f.Add(f.t.Context(), nil)
	f.must(err)
	return n
}

// other returns a running node that is none of those given.
func (f fixture) other(not ...*nodeproc.Node) *nodeproc.Node {
	return f.Nodes[slices.IndexFunc(f.Nodes, func(n *nodeproc.Node) bool { return n.Running() && !slices.Contains(not, n) })]
}

func (f fixture) via(n *nodeproc.Node) rig.Clients {
	return rig.Clients{T: f.t, URL: n.URL(), AdminURL: n.AdminURL()}
}

func (f fixture) createNamespace(bundles int) {
	f.via(f.other()).Do(http.MethodPut, namespacePath, map[string]any{"bundles": map[string]int{"numBundles": bundles}})
}

// await waits until check has no objection.
func (f fixture) await(what string, check func() error) {
	f.t.Helper()
	f.say("await %s", what)
	for deadline := time.Now().Add(patience); ; time.Sleep(pollInterval) {
		err := check()
		if err == nil {
			return
		}
		require.False(f.t, time.Now().After(deadline), "no %s: %v", what, err)
	}
}

// awaitView returns the first view that satisfies done.
func (f fixture) awaitView(what string, done func(admin.ClusterView) bool) (view admin.ClusterView) {
	f.t.Helper()
	f.await(what, func() (err error) {
		if view, err = f.other().Status(f.t.Context()); err == nil && !done(view) {
			err = fmt.Errorf("%+v", view)
		}
		return err
	})
	return view
}

// settled waits until each bundle has a running owner, and three running keepers
// and no others. It returns the bundles.
func (f fixture) settled() []admin.BundleView {
	f.t.Helper()
	down := func(name string) bool { return f.Node(name) == nil || !f.Node(name).Running() }
	return f.awaitView("rest", func(view admin.ClusterView) bool {
		return len(view.Bundles) > 0 && !slices.ContainsFunc(view.Bundles, func(b admin.BundleView) bool {
			return down(b.Owner) || len(b.Keepers) != 3 || len(b.Joining) > 0 || slices.ContainsFunc(b.Keepers, down)
		})
	}).Bundles
}

func (f fixture) awaitSafeToStop(n *nodeproc.Node) {
	f.t.Helper()
	f.say("await leave to stop %s", n.Name())
	f.must(f.other(n).AwaitSafeToStop(f.t.Context(), n))
}

func (f fixture) move(b admin.BundleView, to *nodeproc.Node) {
	f.t.Helper()
	f.say("move %s to %s", b.Range, to.Name())
	f.must(f.other().Move(f.t.Context(), b, to))
}

func (f fixture) split(b admin.BundleView) {
	f.t.Helper()
	f.say("split %s", b.Range)
	f.must(f.other().Split(f.t.Context(), b))
}

// call returns an error unless the node answers with success.
func call(ctx context.Context, n *nodeproc.Node, method, path string) error {
	req, err := http.NewRequestWithContext(ctx, method, n.AdminURL()+path, nil)
	if err != nil {
		return err
	}
	req.Close = true // A pooled connection would outlive the process.
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode >= http.StatusMultipleChoices {
		return errors.Join(fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, answer), err)
	}
	return err
}

func (f fixture) catalogOwner() (owner *nodeproc.Node) {
	type actors struct{ Actors []struct{ Kind, Node string } }
	f.await("an owner of the catalog", func() error {
		for _, a := range rig.Get[actors](f.via(f.other()), "/api/v1/actors").Actors {
			if a.Kind == "catalog" {
				owner = f.Node(a.Node)
				return nil
			}
		}
		return errors.New("no node runs its actor")
	})
	return owner
}
