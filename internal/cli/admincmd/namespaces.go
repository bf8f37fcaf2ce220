package admincmd

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/policy"
)

var (
	bundleFlag = flag{names: "bundle -b", kind: text, usage: "only this bundle, such as 0x00000000_0x40000000", choices: bundleChoices}
	systemFlag = flag{names: "include-system-topic -ist", kind: toggle, query: "includeSystemTopic", usage: "list system topics too"}
)

func namespaces() noun {
	ns := one(namespaceArg)
	subscription := flag{names: "sub -s --subscription", kind: text, usage: "the subscription"}
	return noun{name: "namespaces", short: "Manage namespaces, their bundles and their policies", verbs: slices.Concat([]verb{
		{name: "list", short: "List a tenant's namespaces", args: one(tenantArg), route: "GET /admin/v2/namespaces/{tenant}", print: printLines},
		{name: "create", short: "Create a namespace", example: "shop/orders --bundles 16", args: ns, run: createNamespace, flags: []flag{
			{names: "bundles -b", kind: integer, usage: "how many bundles it starts with; by default broker.bundles"},
			{names: "clusters -c", kind: words, usage: "the clusters that hold it"},
		}},
		{name: "delete", short: "Delete a namespace; with --force, its topics too", args: ns, flags: []flag{force}, route: "DELETE"},
		{name: "policies", short: "Show all that is set on a namespace", args: ns, route: "GET"},
		{name: "topics", aliases: []string{"destinations"}, short: "List a namespace's topics", args: ns, route: "GET /topics", print: printLines, flags: []flag{
			{names: "mode -m", kind: oneOf("PERSISTENT", "NON_PERSISTENT", "ALL"), query: "mode", usage: "which to list; by default the persistent"},
			systemFlag,
		}},
		{name: "bundles", short: "Show where a namespace's bundles begin and end", args: ns, route: "GET /bundles"},
		{
			name: "unload", short: "Move a namespace's bundles to other nodes, or restart them", args: ns, run: unloadBundles,
			example: "public/default --bundle 0x00000000_0x40000000 --destinationBroker n2",
			flags: []flag{bundleFlag, {
				names: "destinationBroker -d", kind: text, query: "destinationBroker", usage: "the node to move to", choices: listed("/admin/v2/brokers"),
			}},
		},
		{name: "split-bundle", short: "Split a bundle in two", example: "public/default --bundle 0x00000000_0x40000000", args: ns, route: "PUT /{bundle}/split", flags: []flag{
			{names: "bundle -b", kind: text, required: true, usage: "the bundle, such as 0x00000000_0x40000000", choices: bundleChoices},
			{names: "split-algorithm-name -san", kind: oneOf("range_equally_divide", "topic_count_equally_divide"), query: "splitAlgorithmName", usage: "where to cut"},
			{names: "unload -u", kind: toggle, usage: "has no effect: both halves always start anew"},
		}},
		{
			name: "clear-backlog", short: "Ack all that waits, on every topic of a namespace", args: ns, run: clearBacklogs,
			flags: []flag{subscription, bundleFlag, {names: "force -f -force", kind: toggle, query: "force", usage: "do not ask, and do it even to what keyed actors read"}},
		},
		{
			name: "unsubscribe", short: "Delete a subscription from every topic of a namespace", args: ns,
			flags: []flag{required(subscription), bundleFlag, force},
			run:   func(c *call) error { return c.send("POST "+c.segment("bundle")+"/unsubscribe/{sub}", nil) },
		},
	}, namespaceProperties(), grants(ns), subscriptionGrants(), amend(policyVerbs(policy.OnNamespace), namespaceQuirks))}
}

func required(f flag) flag {
	f.required = true
	return f
}

// segment returns a route's part for a flag, or nothing if that is not given.
func (c *call) segment(name string) string {
	if c.given(name) {
		return "/{" + name + "}"
	}
	return ""
}

func createNamespace(c *call) error {
	body := map[string]any{"replication_clusters": c.value("clusters")}
	if get[int64](c, "bundles") != 0 {
		body["bundles"] = map[string]any{"numBundles": c.value("bundles")}
	}
	return c.send("PUT", body)
}

// bundles lists the ranges of the call's namespace.
func (c *call) bundles() (ranges []string, err error) {
	var answer struct{ Boundaries []string }
	err = c.api.Get(c.ctx, c.path+"/bundles", &answer)
	for i := 1; i < len(answer.Boundaries); i++ {
		ranges = append(ranges, answer.Boundaries[i-1]+"_"+answer.Boundaries[i])
	}
	return ranges, err
}

func bundleChoices(c *call, _ string) []string {
	ranges, _ := c.bundles() // A shell has nowhere to show an error.
	return ranges
}

// unloadBundles takes one bundle at a time, so that it can say how far it is.
func unloadBundles(c *call) error {
	if c.given("bundle") {
		return c.send("PUT /{bundle}/unload", nil)
	}
	ranges, err := c.bundles()
	if err != nil {
		return err
	}
	for i, bundle := range ranges {
		if err := c.send("PUT /"+bundle+"/unload", nil); err != nil {
			return fmt.Errorf("unload %s: %w", bundle, err)
		}
		fmt.Fprintf(c.cmd.ErrOrStderr(), "unloaded %s (%d of %d)\n", bundle, i+1, len(ranges))
	}
	return nil
}

func clearBacklogs(c *call) error {
	if !get[bool](c, "force") {
		fmt.Fprintf(c.cmd.ErrOrStderr(), "Unacked messages in %s will be lost. Go on? (y/n) ", c.args[0])
		answer, _ := bufio.NewReader(c.cmd.InOrStdin()).ReadString('\n') // No answer is a no.
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errors.New("nothing was cleared; answer y, or use --force")
		}
	}
	return c.send("POST "+c.segment("bundle")+"/clearBacklog"+c.segment("sub"), nil)
}
