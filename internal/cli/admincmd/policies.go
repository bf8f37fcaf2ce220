package admincmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/policy"
)

// otherFlags holds pulsar-admin's further spellings of the flags of policies. They
// differ between its nouns, and here each holds for all.
var otherFlags = map[string]string{
	"applied": "-a -ap", "messageTTL": "-t -ttl --ttl", "limitTime": "-lt", "maxDelay": "-md",
	"msg-dispatch-rate": "-md", "byte-dispatch-rate": "-bd", "dispatch-rate-period": "-dt", "relative-to-publish-rate": "-rp",
	"subscribe-rate": "-sr", "subscribe-rate-period": "-st", "primary-group": "-pg", "secondary-group": "-sg", "resource-group-name": "-rgn",
	"max-producers-per-topic": "--max-producers", "max-consumers-per-topic": "--max-consumers",
	"max-unacked-messages-per-consumer": "-m --maxNum --max-unacked-messages-per-topic", "max-unacked-messages-per-subscription": "-m --maxNum",
	"max-subscriptions-per-topic": "-s", "offloadAfterElapsed": "-oae",
	"offloadAfterThreshold": "-t -oat --offloadThresholdInBytes", "offloadAfterThresholdInSeconds": "-ts -oats --offloadThresholdInSeconds",
}

// otherVerbs holds its further names of their verbs.
var otherVerbs = map[string][]string{
	"remove-anti-affinity-group": {"delete-anti-affinity-group"}, "remove-bookie-affinity-group": {"delete-bookie-affinity-group"},
	"remove-offload-deletion-lag": {"clear-offload-deletion-lag"}, "get-backlog-quotas": {"get-backlog-quota"},
}

func topicPolicies() noun {
	return noun{name: "topicPolicies", aliases: []string{"topic-policies"}, short: "Manage the policies of single topics", verbs: amend(policyVerbs(policy.OnTopic), topicPolicyQuirks)}
}

// policyVerbs returns those of a namespace, or of a topic and its subscriptions.
func policyVerbs(scope policy.Scope) (verbs []verb) {
	if scope == policy.OnNamespace {
		for _, cmd := range policy.Commands(scope) {
			verbs = append(verbs, policyVerb(cmd, namespaceArg, func(c *call) error { return c.policy(cmd, "") }))
		}
		return verbs
	}
	narrow := policy.Commands(policy.OnSubscription)
	for _, cmd := range policy.Commands(scope) {
		v := policyVerb(cmd, topicArg, func(c *call) error { return c.policy(cmd, "") })
		if i := slices.IndexFunc(narrow, func(n policy.Command) bool { return n.Name == cmd.Name }); i >= 0 {
			own, which := narrow[i], subscriptionFlag
			narrow = slices.Delete(narrow, i, i+1)
			which.required, which.usage = false, "only for this subscription"
			v.flags, v.run = append(v.flags, which), func(c *call) error {
				if c.given("subscription") {
					return c.policy(own, subscriptionPath)
				}
				return c.policy(cmd, "")
			}
		}
		verbs = append(verbs, v)
	}
	for _, cmd := range narrow {
		v := policyVerb(cmd, topicArg, func(c *call) error { return c.policy(cmd, subscriptionPath) })
		v.flags = append(v.flags, subscriptionFlag)
		verbs = append(verbs, v)
	}
	return verbs
}

func policyVerb(cmd policy.Command, on argument, run func(*call) error) verb {
	v := verb{name: cmd.Name, short: cmd.Help, aliases: otherVerbs[cmd.Name], args: one(on), run: run, print: printBare}
	if strings.Contains(cmd.Name, "unacked-messages-per") {
		v.aliases = []string{strings.Replace(cmd.Name, "-per-", "-on-", 1)}
	}
	for _, f := range cmd.Flags {
		added := flag{names: f.Name, usage: f.Help, kind: kind{name: "VALUE", parse: text.parse}}
		if f.Name == "types" {
			added.kind = words
		}
		if f.Short != "" {
			added.names += " -" + f.Short
		}
		if added.names += " " + otherFlags[f.Name]; f.Switch {
			added.kind = toggle
		} else if f.Default != "" {
			added.usage += " (default " + f.Default + ")"
		}
		v.flags = append(v.flags, added)
	}
	return v
}

// policy leaves it to the table to make a request of the flags that are given. A flag
// with a field is another way to give the table's flag of that name.
func (c *call) policy(cmd policy.Command, under string) error {
	given := map[string]string{}
	for _, f := range c.verb.flags {
		if !c.given(f.name()) {
			continue
		}
		name := cmp.Or(f.field, f.name())
		if _, twice := given[name]; twice {
			return cli.Usage("give only one of --%s and --%s", name, f.name())
		}
		given[name] = fmt.Sprint(c.value(f.name()))
		if list, ok := c.value(f.name()).([]string); ok {
			given[name] = strings.Join(list, ",")
		}
	}
	req, err := cmd.Request(given)
	if err != nil {
		return cli.WithStatus(cli.BadUsage, err)
	}
	var body any
	if req.Body != nil {
		body = json.RawMessage(req.Body)
	}
	c.verb.route = req.Method + cmp.Or(under, " ") + "/" + req.Path + "?" + req.Query.Encode()
	answer, err := c.do(c.verb.route, body)
	if err != nil {
		return err
	}
	return c.show(answer)
}
