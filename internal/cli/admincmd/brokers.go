package admincmd

import "github.com/geminga-mq/geminga/internal/cli/rest"

func brokers() noun {
	const path = " /admin/v2/brokers"
	setting := flag{names: "config -c", kind: text, required: true, usage: "the setting's name", choices: listed("/admin/v2/brokers/configuration")}
	anyCluster := clusterArg
	anyCluster.optional = true
	return noun{name: "brokers", short: "Check nodes, and change their settings while they run", verbs: []verb{
		{name: "list", short: "List the nodes that are up", args: one(anyCluster), run: func(c *call) error {
			answer, err := c.do("GET"+rest.Path(path, c.args...), nil)
			if err != nil {
				return err
			}
			return printLines(c, answer)
		}},
		{name: "leader-broker", short: "Show the node that places bundles", route: "GET" + path + "/leaderBroker"},
		{
			name: "namespaces", short: "Show the bundles that a node owns", example: "standalone --url n1", args: one(clusterArg),
			flags: []flag{{names: "url -u", kind: text, required: true, usage: "the node's name, or its HTTP host and port", choices: listed("/admin/v2/brokers")}},
			route: "GET" + path + "/{cluster}/{url}/ownedNamespaces",
		},
		{
			name: "healthcheck", short: "Have the node store a message and read it back", route: "GET" + path + "/health", print: printText,
			flags: []flag{{names: "topic-version -tv", kind: oneOf("V1", "V2"), usage: "has no effect"}},
		},
		{name: "version", short: "Show the node's version", route: "GET" + path + "/version", print: printText},
		{name: "list-dynamic-config", short: "List the settings that can change while nodes run", route: "GET" + path + "/configuration", print: printLines},
		{name: "get-all-dynamic-config", short: "Show the dynamic settings as they were typed", route: "GET" + path + "/configuration/values"},
		{name: "get-runtime-config", short: "Show the values that hold on the node", route: "GET" + path + "/configuration/runtime"},
		{
			name: "update-dynamic-config", short: "Change a setting on every node", example: "--config allowAutoTopicCreation --value false",
			long:  "The value is stored as text. One that does not parse has no effect; get-runtime-config\nshows what holds.",
			flags: []flag{setting, {names: "value -v", kind: text, required: true, usage: "its new value"}},
			route: "POST" + path + "/configuration/{config}/{value}",
		},
		{
			name: "delete-dynamic-config", short: "Return a setting to what each node started with", flags: []flag{setting},
			route: "DELETE" + path + "/configuration/{config}",
		},
	}}
}

func resourceGroups() noun {
	const list = "/admin/v2/resourcegroups"
	group := one(memberOf("GROUP", list))
	rates := []flag{
		{names: "msg-publish-rate -mp", kind: integer, field: "publishRateInMsgs", usage: "messages published each second; -1: no limit"},
		{names: "byte-publish-rate -bp", kind: integer, field: "publishRateInBytes", usage: "bytes published each second; -1: no limit"},
		{names: "msg-dispatch-rate -md", kind: integer, field: "dispatchRateInMsgs", usage: "messages delivered each second; -1: no limit"},
		{names: "byte-dispatch-rate -bd", kind: integer, field: "dispatchRateInBytes", usage: "bytes delivered each second; -1: no limit"},
	}
	return noun{name: "resourcegroups", aliases: []string{"resource-groups"}, short: "Manage rates that namespaces share", verbs: []verb{
		{name: "list", short: "List the resource groups", route: "GET " + list, print: printLines},
		{name: "get", short: "Show a group's rates", args: group, route: "GET"},
		{name: "create", short: "Create a group", example: "batch --msg-publish-rate 1000", args: group, flags: rates, route: "PUT"},
		{name: "update", short: "Change a group, keeping what no flag names", args: group, flags: rates, run: update("PUT")},
		{name: "delete", short: "Delete a group that no namespace uses", args: group, route: "DELETE"},
	}}
}
