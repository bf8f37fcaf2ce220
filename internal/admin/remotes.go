package admin

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/geo"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

type clusterData struct {
	ServiceURL          string `json:"serviceUrl"`
	BrokerServiceURL    string `json:"brokerServiceUrl"`
	ServiceURLTLS       string `json:"serviceUrlTls,omitempty"`
	BrokerServiceURLTLS string `json:"brokerServiceUrlTls,omitempty"`
	// The rest is for another cluster.
	TLS            bool   `json:"brokerClientTlsEnabled,omitempty"`
	TrustFile      string `json:"brokerClientTrustCertsFilePath,omitempty"`
	AuthPlugin     string `json:"authenticationPlugin,omitempty"`
	AuthParameters string `json:"authenticationParameters,omitempty"`
	Shares         bool   `json:"shareConfiguration,omitempty"`
}

// unsupportedClusterData are Pulsar's settings that a caller must not believe to hold.
type unsupportedClusterData struct {
	Peers    []string `json:"peerClusterNames"`
	Proxy    string   `json:"proxyServiceUrl"`
	Listener string   `json:"listenerName"`
	Insecure bool     `json:"tlsAllowInsecureConnection"`
	KeyStore bool     `json:"brokerClientTlsEnabledWithKeyStore"`
}

// clusters lists this one and the others, in order.
func (s *server) clusters() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(s.Broker.Catalog.View().Remotes(), s.Broker.Cluster))))
}

func (s *server) getCluster(r *http.Request) (any, error) {
	if s.checkCluster(r) == nil {
		own := s.urls(r, nil)
		return clusterData{ServiceURL: own.HTTP, BrokerServiceURL: own.Pulsar, ServiceURLTLS: own.HTTPS, BrokerServiceURLTLS: own.PulsarTLS}, nil
	}
	remote, err := s.Broker.Catalog.View().Remote(r.PathValue("cluster"))
	data := clusterData{ServiceURL: remote.HTTPURL, BrokerServiceURL: remote.URL, ServiceURLTLS: remote.HTTPSURL, BrokerServiceURLTLS: remote.TLSURL}
	if auth.CallerOf(r.Context()).Superuser {
		data.TLS, data.TrustFile, data.AuthPlugin, data.Shares = remote.TLS, remote.TrustFile, remote.AuthPlugin, remote.Shares
		if remote.AuthParameters != "" {
			data.AuthParameters = geo.Hidden
		}
	}
	return data, err
}

func (s *server) putCluster(r *http.Request) (any, error) {
	var (
		body  clusterData
		other unsupportedClusterData
	)
	name, update := r.PathValue("cluster"), r.Method == http.MethodPost
	switch {
	case name == s.Broker.Cluster && update:
		return nil, fault.New(fault.Unsupported, "a cluster's addresses are those of its nodes; change listen.advertise there")
	case name == s.Broker.Cluster:
		return nil, fault.New(fault.Exists, "Cluster already exists")
	}
	old, missing := s.Broker.Catalog.View().Remote(name)
	if update && missing != nil {
		return nil, missing
	}
	if err := cmp.Or(names.CheckCluster(name), readJSON(r, &body, &other)); err != nil {
		return nil, err
	}
	if len(other.Peers) > 0 || other.Proxy != "" || other.Listener != "" || other.Insecure || other.KeyStore {
		return nil, fault.New(fault.Unsupported, "peer clusters, proxies, listener names, key stores and unverified TLS are not supported; leave them out")
	}
	if body.AuthParameters == geo.Hidden {
		body.AuthParameters = old.AuthParameters
	}
	remote := catalog.Remote{
		Name: name, HTTPURL: body.ServiceURL, HTTPSURL: body.ServiceURLTLS, URL: body.BrokerServiceURL, TLSURL: body.BrokerServiceURLTLS,
		TLS: body.TLS, TrustFile: body.TrustFile, AuthPlugin: body.AuthPlugin, AuthParameters: body.AuthParameters, Shares: body.Shares,
	}
	if err := geo.Check(remote, s.Addresses.PlainIsLocal); err != nil {
		return nil, err
	}
	audit(r, "addresses", remote.URL, remote.TLSURL)
	audit(r, "share_configuration", strconv.FormatBool(remote.Shares))
	return nil, s.Broker.Change(r.Context(), catalog.PutRemote{Remote: remote, Update: update})
}

func (s *server) deleteCluster(r *http.Request) (any, error) {
	if s.checkCluster(r) == nil {
		return nil, fault.New(fault.InUse, "cluster %q is the one that answers, and cannot delete itself", s.Broker.Cluster)
	}
	return nil, s.Broker.Change(r.Context(), catalog.DeleteRemote{Name: r.PathValue("cluster")})
}

// allowed returns a tenant's clusters. This one is always among them, whatever it was
// called when the tenant was stored.
func (s *server) allowed(stored []string) []string {
	return slices.DeleteFunc(s.clusters(), func(name string) bool { return name != s.Broker.Cluster && !slices.Contains(stored, name) })
}

// checkAllowed refuses a tenant's new list of clusters.
func (s *server) checkAllowed(tenant string, clusters []string) error {
	known, view := s.clusters(), s.Broker.Catalog.View()
	for _, name := range clusters {
		if !slices.Contains(known, name) {
			return fault.New(fault.Invalid, "cluster %.80q does not exist; create it, or use those that do: %v", name, known)
		}
	}
	for _, name := range view.Remotes() {
		if holder, used := view.ReplicatedTo(name, tenant); used && !slices.Contains(clusters, name) {
			return fault.New(fault.InUse, "%s is replicated to cluster %s; keep that among the allowed clusters, or change its replication clusters first", holder, name)
		}
	}
	return nil
}

// checkReplication refuses the policies of geo-replication that are about to be set in
// a tenant, over those that hold there now.
func (s *server) checkReplication(r *http.Request, tenant string, values map[string][]byte, over policy.Set) error {
	set, self := policy.Load(values), s.Broker.Cluster
	if set.JSON(policy.Replication.Row) == nil && set.JSON(policy.SyncReplication.Row) == nil {
		return nil
	}
	audit(r, "replication_clusters", policy.Replication.In(set)...)
	stored, err := s.Broker.Catalog.View().Tenant(tenant)
	if err != nil {
		return err
	}
	clusters, known, allowed := policy.Replication.In(set), s.clusters(), s.allowed(stored.Clusters)
	for _, name := range slices.Concat(clusters, policy.SyncReplication.In(set).Clusters) {
		if !slices.Contains(known, name) {
			return fault.New(fault.Invalid, "cluster %.80q does not exist; create it, or use those that do: %v", name, known)
		}
		if !slices.Contains(allowed, name) {
			return fault.New(fault.Invalid, "tenant %s may use the clusters %v, and not %s; add that to its allowed clusters", tenant, allowed, name)
		}
	}
	if len(clusters) > 0 && !slices.Contains(clusters, self) {
		return fault.New(fault.Invalid, "the replication clusters %v leave out this one; add %s", clusters, self)
	}
	return set.Over(over).CheckQuorum(self)
}
