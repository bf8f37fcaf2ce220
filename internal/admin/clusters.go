package admin

import (
	"net/http"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/fault"
)

// A failureDomain is the nodes of one zone.
type failureDomain struct {
	Brokers []string `json:"brokers"`
}

// routeClusters serves Pulsar's view of clusters.
func (s *server) routeClusters() {
	const path = " /admin/v2/clusters/{cluster}"
	on := func(pattern string, h func(*http.Request) (any, error)) {
		s.handle(pattern, auth.Superuser, func(r *http.Request) (any, error) {
			if err := s.checkCluster(r); err != nil {
				return nil, err
			}
			return h(r)
		})
	}
	s.handle("GET /admin/v2/clusters", auth.AnyRole, func(*http.Request) (any, error) { return s.clusters(), nil })
	s.handle("GET"+path, auth.AnyRole, s.getCluster)
	s.handle("PUT"+path, auth.Superuser, s.putCluster)
	s.handle("POST"+path, auth.Superuser, s.putCluster)
	s.handle("DELETE"+path, auth.Superuser, s.deleteCluster)
	s.handle("GET"+path+"/peers", auth.Superuser, func(r *http.Request) (any, error) {
		_, err := s.getCluster(r)
		return []string{}, err
	})
	on("GET"+path+"/failureDomains", func(*http.Request) (any, error) { return s.zones(), nil })
	on("GET"+path+"/failureDomains/{zone}", func(r *http.Request) (any, error) {
		if zone, ok := s.zones()[r.PathValue("zone")]; ok {
			return zone, nil
		}
		return nil, fault.New(fault.NotFound, "no node has %.80q as its node.zone", r.PathValue("zone"))
	})
}

// checkCluster is for the routes that only the cluster itself can answer.
func (s *server) checkCluster(r *http.Request) error {
	name := r.PathValue("cluster")
	if name == s.Broker.Cluster {
		return nil
	}
	if _, err := s.Broker.Catalog.View().Remote(name); err != nil {
		return err
	}
	return fault.New(fault.NotAllowed, "this is cluster %s; ask a node of cluster %s", s.Broker.Cluster, name)
}

func (s *server) zones() map[string]failureDomain {
	zones := map[string]failureDomain{}
	for _, n := range s.Broker.Placement.Status().Nodes {
		if n.Zone != "" {
			zones[n.Zone] = failureDomain{append(zones[n.Zone].Brokers, n.Name)}
		}
	}
	return zones
}
