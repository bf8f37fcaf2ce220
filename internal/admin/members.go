package admin

import (
	"cmp"
	"net/http"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
)

// A ClusterView is the answer of GET /api/v1/cluster.
type ClusterView struct {
	// Clustered is false on a single node.
	Clustered bool         `json:"clustered,omitempty"`
	Replicas  int          `json:"replicas"`
	Nodes     []NodeView   `json:"nodes"`
	Bundles   []BundleView `json:"bundles"`
}

// A NodeView describes a member.
type NodeView struct {
	Name     string `json:"name"`
	Alive    bool   `json:"alive"`
	Draining bool   `json:"draining"`
	Zone     string `json:"zone"`
	Version  string `json:"version"`
	URL      string `json:"url"`
	AdminURL string `json:"admin_url"`
}

// A BundleView describes a bundle that is in use.
type BundleView struct {
	Namespace   string   `json:"namespace"`
	Range       string   `json:"range"`
	Owner       string   `json:"owner"`
	Keepers     []string `json:"keepers"`
	Joining     []string `json:"joining"`
	Topics      int      `json:"active_topics"`
	MessageRate float64  `json:"message_rate"`
	ByteRate    float64  `json:"byte_rate"`
}

func (s *server) routeCluster() {
	s.handle("GET /api/v1/cluster", auth.Superuser, s.cluster)
	on := func(method, suffix string, act func(m *cluster.Member, r *http.Request, node string) error) {
		s.handle(method+" /api/v1/cluster/nodes/{node}"+suffix, auth.Superuser, func(r *http.Request) (any, error) {
			if s.Member == nil {
				return nil, fault.New(fault.Unsupported, "this node is in no cluster: it serves everything itself")
			}
			return nil, act(s.Member, r, r.PathValue("node"))
		})
	}
	on("PUT", "/drain", func(m *cluster.Member, r *http.Request, node string) error { return m.Drain(r.Context(), node, false) })
	on("DELETE", "/drain", func(m *cluster.Member, r *http.Request, node string) error { return m.Drain(r.Context(), node, true) })
	on("GET", "/safe-to-stop", func(m *cluster.Member, r *http.Request, node string) error { return m.SafeToStop(r.Context(), node) })
	on("DELETE", "", func(m *cluster.Member, r *http.Request, node string) error { return m.Remove(r.Context(), node) })
}

func (s *server) cluster(*http.Request) (any, error) {
	status := s.Broker.Placement.Status()
	view := ClusterView{Clustered: s.Member != nil, Replicas: status.Replicas, Bundles: []BundleView{}}
	for _, n := range status.Nodes {
		view.Nodes = append(view.Nodes, NodeView{
			Name: n.Name, Alive: n.Alive, Draining: n.Draining, Zone: n.Zone, Version: n.Version,
			URL: cmp.Or(n.URLs.Pulsar, n.URLs.PulsarTLS), AdminURL: cmp.Or(n.URLs.HTTP, n.URLs.HTTPS),
		})
	}
	for _, b := range status.Bundles {
		view.Bundles = append(view.Bundles, BundleView{
			Namespace: b.Namespace, Range: b.Range.String(), Owner: b.Owner, Keepers: list(b.Keepers), Joining: list(b.Joining),
			Topics: b.Load.Topics, MessageRate: b.Load.MessageRate, ByteRate: b.Load.ByteRate,
		})
	}
	return view, nil
}
