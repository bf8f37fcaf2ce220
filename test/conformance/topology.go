package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/admin"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// A topology is what stands behind the suite's ports.
type topology string

const (
	single topology = "single" // one node
	direct topology = "direct" // three nodes, of which lookups name any
	relay  topology = "relay"  // three nodes, of which the one dialled relays and owns no bundle
	// hesitant is one node that is slow to create producers and consumers.
	hesitant topology = "hesitant"
)

func (t topology) forTest(name string) topology {
	if t == single && slices.Contains(hesitantTests, name) {
		return hesitant
	}
	return t
}

const (
	clusterSize = 3
	drainTime   = 30 * time.Second
)

// nodeSettings are what the suite takes for granted of every node.
var nodeSettings = nodeproc.Settings{
	"listen.advertise":        "localhost",
	"broker.max_message_size": "1MiB",
	"broker.key_shared":       "ranges",
}

// entranceSettings are those of the node that the suite dials.
var entranceSettings = nodeproc.Settings{"listen.pulsar": pulsarPort, "listen.http": httpPort, "listen.pulsar_tls": pulsarTLSPort, "listen.https": httpsPort}

// A broker is a running topology.
type broker interface {
	Stop() error
	Log() string
}

func (t topology) start(ctx context.Context, binary, dir string, k keys) (broker, error) {
	settings := maps.Clone(nodeSettings)
	maps.Copy(settings, k.settings())
	switch t {
	case single:
		maps.Copy(settings, entranceSettings)
		return nodeproc.Start(ctx, binary, dir, settings)
	case hesitant:
		maps.Copy(settings, entranceSettings)
		return startHesitant(ctx, binary, dir, settings)
	}
	laidOut, err := nodeproc.NewCluster(binary, dir, clusterSize, settings)
	if err != nil {
		return nil, err
	}
	c, entrance := cluster{laidOut}, laidOut.Nodes[0]
	entrance.Set(entranceSettings)
	entrance.Set(nodeproc.Settings{"listen.relay": t == relay})
	if err := c.Start(ctx); err != nil {
		return nil, errors.Join(err, c.Kill())
	}
	if t == relay {
		if err := drain(ctx, entrance.Name(), k); err != nil {
			return nil, fmt.Errorf("drain the relaying node: %w\n%s", errors.Join(err, c.Kill()), c.Log())
		}
	}
	return c, nil
}

type cluster struct{ *nodeproc.Cluster }

// Log merges the nodes' logs by time.
func (c cluster) Log() string {
	type entry struct{ time, line string }
	var entries []entry
	for _, n := range c.Nodes {
		var at string // The lines of a panic stay behind the last record.
		for line := range strings.Lines(n.Log()) {
			if strings.HasPrefix(line, `{"time":`) {
				at, _, _ = strings.Cut(line, ",")
				line = n.Name() + " " + line
			}
			entries = append(entries, entry{at, line})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.time, b.time) })
	var all strings.Builder
	for _, e := range entries {
		all.WriteString(e.line)
	}
	return all.String()
}

// drain returns once the entrance owns nothing and knows that it is to stay so,
// since it chooses the first owner of each bundle that the test uses.
func drain(ctx context.Context, entrance string, k keys) error {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	if _, err := k.call(ctx, http.MethodPut, "/api/v1/cluster/nodes/"+entrance+"/drain", ""); err != nil {
		return err
	}
	for {
		var view admin.ClusterView
		answer, err := k.call(ctx, http.MethodGet, "/api/v1/cluster", "")
		if err == nil {
			err = json.Unmarshal(answer, &view)
		}
		if err != nil {
			return err
		}
		draining := slices.ContainsFunc(view.Nodes, func(n admin.NodeView) bool { return n.Name == entrance && n.Draining })
		owns := slices.ContainsFunc(view.Bundles, func(b admin.BundleView) bool { return b.Owner == entrance })
		if draining && !owns {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}
