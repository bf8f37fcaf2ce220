package catalog

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
)

// A Remote is another cluster, and how to reach it. records.Remote explains the fields.
type Remote struct {
	Name                           string
	HTTPURL, HTTPSURL, URL, TLSURL string
	TLS                            bool
	TrustFile                      string
	AuthPlugin, AuthParameters     string
	Shares                         bool
}

// Pulsar's admin clients compare this text.
var errNoCluster = fault.New(fault.NotFound, "Cluster does not exist")

// Remotes lists the other clusters' names in order.
func (v *View) Remotes() []string { return v.remotes.names() }

// Remote finds another cluster.
func (v *View) Remote(name string) (Remote, error) {
	r := v.remotes.get(name)
	if r == nil {
		return Remote{}, errNoCluster
	}
	return Remote{
		Name: name, HTTPURL: r.HttpUrl, HTTPSURL: r.HttpsUrl, URL: r.Url, TLSURL: r.TlsUrl, TLS: r.Tls, TrustFile: r.TrustFile,
		AuthPlugin: r.AuthPlugin, AuthParameters: r.AuthParameters, Shares: r.Shares,
	}, nil
}

// ReplicatedTo names a namespace or a topic of the tenant, or with none of any, that
// has a cluster among its replication clusters.
func (v *View) ReplicatedTo(cluster, tenant string) (holder string, found bool) {
	for p := range v.policies.under("") {
		path := p.Name
		if _, rest, isTopic := strings.Cut(path, "://"); isTopic {
			path = rest
		}
		if (tenant == "" || strings.HasPrefix(path, tenant+"/")) && slices.Contains(policy.Replication.In(p.set), cluster) {
			return p.Name, true
		}
	}
	return "", false
}

// PutRemote records another cluster or, with Update, replaces one.
type PutRemote struct {
	Remote Remote
	Update bool
}

func (c PutRemote) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	r := c.Remote
	switch exists := v.remotes.get(r.Name) != nil; {
	case c.Update && !exists:
		return nil, errNoCluster
	case !c.Update && exists:
		return nil, fault.New(fault.Exists, "Cluster already exists")
	case !exists && v.remotes.len()+1 >= policy.MaxClusters:
		return nil, fault.New(fault.NotAllowed, "there are %d clusters, which is the limit; delete some", policy.MaxClusters)
	}
	return &records.CatalogChange{Remotes: []*records.Remote{{
		Name: r.Name, HttpUrl: r.HTTPURL, HttpsUrl: r.HTTPSURL, Url: r.URL, TlsUrl: r.TLSURL, Tls: r.TLS, TrustFile: r.TrustFile,
		AuthPlugin: r.AuthPlugin, AuthParameters: r.AuthParameters, Shares: r.Shares,
	}}}, nil
}

// DeleteRemote forgets a cluster that nothing is replicated to. Tenants that were
// allowed it are so no longer.
type DeleteRemote struct{ Name string }

func (c DeleteRemote) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if _, err := v.Remote(c.Name); err != nil {
		return nil, err
	}
	if holder, found := v.ReplicatedTo(c.Name, ""); found {
		return nil, fault.New(fault.InUse, "%s is replicated to cluster %s; take that out of its replication clusters first", holder, c.Name)
	}
	change := &records.CatalogChange{RemovedRemotes: []string{c.Name}}
	for t := range v.tenants.under("") {
		if slices.Contains(t.Clusters, c.Name) {
			t = proto.CloneOf(t)
			t.Clusters = slices.DeleteFunc(t.Clusters, func(name string) bool { return name == c.Name })
			change.Tenants = append(change.Tenants, t)
		}
	}
	return change, nil
}

func (v *View) applyRemotes(c *records.CatalogChange) {
	for _, r := range c.Remotes {
		v.remotes.put(r)
	}
	for _, name := range c.RemovedRemotes {
		v.remotes.remove(name)
	}
}
