package admincmd

import (
	"slices"
	"strings"
)

// webAddress passes over a Pulsar address, which is meant for the root command's --url.
var webAddress = kind{name: "URL", parse: func(s string) (any, error) {
	if strings.HasPrefix(s, "pulsar") {
		return nil, nil
	}
	return s, nil
}}

var clusterArg = memberOf("CLUSTER", "/admin/v2/clusters")

func clusters() noun {
	settings := []flag{
		{names: "url", kind: webAddress, field: "serviceUrl", usage: "its HTTP address, which is only shown"},
		{names: "url-secure", kind: text, field: "serviceUrlTls", usage: "its HTTPS address, which is only shown"},
		{names: "broker-url", kind: text, field: "brokerServiceUrl", usage: "its pulsar:// address, which may list several nodes"},
		{names: "broker-url-secure", kind: text, field: "brokerServiceUrlTls", usage: "its pulsar+ssl:// address"},
		{names: "tls-enable", kind: toggle, field: "brokerClientTlsEnabled", usage: "use --broker-url-secure, though --broker-url be set"},
		{names: "tls-trust-certs-filepath", kind: text, field: "brokerClientTrustCertsFilePath", usage: "the authorities to trust: a PEM file on each node here"},
		{names: "auth-plugin", kind: text, field: "authenticationPlugin", usage: "org.apache.pulsar.client.impl.auth.AuthenticationToken, or ...AuthenticationTls"},
		{names: "auth-parameters", kind: text, field: "authenticationParameters", usage: "token:TOKEN, file:///PATH, or tlsCertFile:PATH,tlsKeyFile:PATH"},
		{names: "share-configuration", kind: toggle, field: "shareConfiguration", usage: "send it the tenants that are allowed it, and their namespaces"},
	}
	cluster := one(clusterArg)
	return noun{name: "clusters", short: "Show this cluster, and manage those that it replicates to", verbs: []verb{
		{name: "list", short: "List the clusters", run: listClusters, flags: []flag{{names: "current -c", kind: toggle, usage: "mark this one with (*)"}}},
		{name: "get", short: "Show how a cluster is reached, but for the credentials", args: cluster, route: "GET"},
		{
			name: "create", short: "Add another cluster, under its own cluster.name", example: "west --broker-url pulsar://west.example:6650",
			args: cluster, flags: settings, route: "PUT",
		},
		{name: "update", short: "Change another cluster, keeping what no flag names", args: cluster, flags: settings, run: update("POST")},
		{name: "delete", short: "Forget a cluster that nothing is replicated to", args: cluster, route: "DELETE"},
		{name: "get-peer-clusters", short: "List a cluster's peers", args: cluster, route: "GET /peers"},
		{name: "list-failure-domains", short: "Show the nodes of each zone", args: cluster, route: "GET /failureDomains"},
		{
			name: "get-failure-domain", short: "Show the nodes of a zone", args: cluster, route: "GET /failureDomains/{domain-name}",
			flags: []flag{{names: "domain-name", kind: text, required: true, usage: "a node.zone"}},
		},
	}}
}

func listClusters(c *call) error {
	var all []string
	if err := c.read("GET /admin/v2/clusters", &all); err != nil {
		return err
	}
	if get[bool](c, "current") {
		var settings struct{ ClusterName string }
		if err := c.read("GET /admin/v2/brokers/configuration/runtime", &settings); err != nil {
			return err
		}
		if i := slices.Index(all, settings.ClusterName); i >= 0 {
			all[i] += "(*)"
		}
	}
	return c.lines(all...)
}

func replicatedSubscriptionVerbs() []verb {
	const path = subscriptionPath + "/replicatedSubscriptionStatus"
	return []verb{
		{
			name: "get-replicated-subscription-status", short: "Show whether a subscription is replicated", args: one(topicArg),
			flags: []flag{subscriptionFlag}, route: "GET" + path,
		},
		{
			name: "set-replicated-subscription-status", short: "Say whether other clusters follow a subscription", args: one(topicArg),
			example: "orders --subscription billing --enable",
			flags: []flag{
				subscriptionFlag,
				{names: "enable -e", kind: toggle, usage: "replicate it"}, {names: "disable -d", kind: toggle, usage: "stop replicating it"},
			},
			run: func(c *call) error {
				chosen, err := c.exactlyOne("enable", "disable")
				if err != nil {
					return err
				}
				return c.send("POST"+path, get[bool](c, chosen) == (chosen == "enable"))
			},
		},
	}
}
