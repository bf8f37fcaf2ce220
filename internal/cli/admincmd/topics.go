package admincmd

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/sleep"
)

const pollInterval = 250 * time.Millisecond

func topics() noun {
	topic, ns := one(topicArg), one(namespaceArg)
	partitions := flag{names: "partitions -p", kind: integer, required: true, field: "partitions", usage: "how many partitions it is to have"}
	deletion := []flag{force, {names: "deleteSchema -d", kind: toggle, usage: "has no effect: a topic's schemas always go with it"}}
	return noun{name: "topics", aliases: []string{"persistent"}, short: "Manage topics, their subscriptions and their messages", verbs: slices.Concat([]verb{
		{name: "list", short: "List a namespace's topics, partitions included", args: ns, run: listTopics(""), flags: []flag{
			{names: "topic-domain -td", kind: oneOf("persistent", "non-persistent", "non_persistent"), usage: "only topics of this kind"},
			{names: bundleFlag.names, kind: text, query: "bundle", usage: bundleFlag.usage, choices: bundleChoices},
			systemFlag,
		}},
		{name: "list-partitioned-topics", short: "List a namespace's partitioned topics", args: ns, flags: []flag{systemFlag}, run: listTopics("/partitioned")},
		{
			name: "create", short: "Create a topic with no partitions", args: topic, route: "PUT",
			flags: []flag{{names: "metadata -m", kind: pairs, field: ".", usage: "its properties"}},
		},
		{
			name: "create-partitioned-topic", short: "Create a partitioned topic", example: "orders --partitions 4", args: topic, route: "PUT /partitions",
			flags: []flag{partitions, {names: "metadata -m", kind: pairs, field: "properties", usage: "its properties"}},
		},
		{
			name: "update-partitioned-topic", short: "Add partitions to a topic", args: topic, route: "POST /partitions",
			flags: []flag{partitions, {names: "force -f", kind: toggle, usage: "has no effect: the command can always be repeated"}},
		},
		{name: "create-missed-partitions", short: "Check that a partitioned topic exists, and so all its partitions", args: topic, route: "POST /createMissedPartitions"},
		{name: "get-partitioned-topic-metadata", short: "Show how many partitions a topic has", args: topic, route: "GET /partitions"},
		{name: "delete", short: "Delete a topic that has no partitions", args: topic, flags: deletion, route: "DELETE"},
		{name: "delete-partitioned-topic", short: "Delete a topic and its partitions", args: topic, flags: deletion, route: "DELETE /partitions"},
		{name: "truncate", short: "Drop all that a topic stores, acked or not", args: topic, flags: []flag{forceKeyed}, route: "DELETE /truncate"},
		{name: "unload", short: "Restart a topic; its clients reconnect", args: topic, route: "PUT /unload"},
		{name: "terminate", short: "Refuse all further sends, for good", args: topic, route: "POST /terminate", print: printEnd},
		{name: "partitioned-terminate", short: "Terminate each partition of a topic", args: topic, route: "POST /terminate/partitions", print: printEnds},
		{name: "lookup", short: "Show the node that serves a topic", args: topic, run: lookUp},
		{
			name: "partitioned-lookup", short: "Show the node that serves each partition", args: topic, run: lookUpPartitions,
			flags: []flag{{names: "sort-by-broker -s", kind: toggle, usage: "show each node's partitions on a line"}},
		},
		{name: "bundle-range", short: "Show the bundle that a topic is in", args: one(topicUnder(lookupPrefix)), route: "GET /bundle", print: printText},
		{name: "compact", short: "Start to keep only the newest message of each key", args: topic, route: "PUT /compaction", print: func(c *call, _ rest.Answer) error {
			return c.lines("Topic compaction requested for " + c.topic().String())
		}},
		{
			name: "compaction-status", short: "Show how a topic's last compaction went", args: topic, run: compactionStatus,
			flags: []flag{{names: "wait-complete -w", kind: toggle, usage: "wait for it to end"}},
		},
	}, offloadVerbs(), statsVerbs(), subscriptionVerbs(), messageVerbs(), topicProperties(), grants(topic), deduplicationVerbs(), amend(policyVerbs(policy.OnTopic), topicQuirks))}
}

func statsVerbs() []verb {
	topic := one(topicArg)
	options := []flag{
		{names: "get-precise-backlog -gpb", kind: toggle, query: "getPreciseBacklog", usage: "read more of each backlog to count its messages"},
		{names: "exclude-publishers -ep", kind: toggle, query: "excludePublishers", usage: "leave out the producers"},
		{names: "exclude-consumers -ec", kind: toggle, query: "excludeConsumers", usage: "leave out the consumers"},
		{names: "get-subscription-backlog-size -sbs", kind: toggle, usage: "has no effect: it is always shown"},
		{names: "get-earliest-time-in-backlog -etb", kind: toggle, usage: "has no effect: it is always shown"},
	}
	return []verb{
		{
			name: "stats", short: "Show a topic's rates, clients and backlogs", args: topic, flags: options, route: "GET /stats",
			long: "msgBacklog counts entries, and a batch is one entry. backlogMessages counts messages.",
		},
		{
			name: "partitioned-stats", short: "Show the stats of a topic's partitions, added up", args: topic, route: "GET /partitioned-stats",
			flags: append(options, flag{names: "per-partition", kind: toggle, value: "false", query: "perPartition", usage: "show each partition too"}),
		},
		{
			name: "stats-internal", short: "Show a topic's ledgers, and where each subscription stands", args: topic, route: "GET /internalStats",
			flags: []flag{{names: "metadata -m", kind: toggle, usage: "has no effect"}},
		},
		{name: "partitioned-stats-internal", short: "Show the internal stats of each partition", args: topic, route: "GET /partitioned-internalStats"},
	}
}

// topic returns the call's first argument, which newCall has checked.
func (c *call) topic() names.Topic {
	topic, _ := names.ParseTopic(c.args[0])
	return topic
}

// members returns the partitions of the call's topic, or else that topic.
func (c *call) members() ([]names.Topic, error) {
	var metadata struct{ Partitions int }
	if err := c.api.Get(c.ctx, c.path+"/partitions", &metadata); err != nil || metadata.Partitions < 1 {
		return []names.Topic{c.topic()}, err
	}
	members := make([]names.Topic, min(metadata.Partitions, names.MaxPartitions))
	for i := range members {
		members[i] = c.topic().Partition(i)
	}
	return members, nil
}

func listTopics(suffix string) func(*call) error {
	return func(c *call) error {
		only := ""
		if suffix == "" {
			only = strings.ReplaceAll(get[string](c, "topic-domain"), "_", "-")
		}
		var all []string
		for _, domain := range names.Domains {
			var found []string
			if only != "" && only != string(domain) {
				continue
			}
			if err := c.read("GET /admin/v2/"+string(domain)+"/"+c.args[0]+suffix, &found); err != nil {
				return err
			}
			all = append(all, found...)
		}
		return c.lines(all...)
	}
}

const lookupPrefix = "/lookup/v2/topic"

func (c *call) owner(topic names.Topic) (string, error) {
	var owner struct{ BrokerURL string }
	err := c.read("GET "+topicPath(lookupPrefix, topic), &owner)
	return owner.BrokerURL, err
}

func lookUp(c *call) error {
	owner, err := c.owner(c.topic())
	if err != nil {
		return err
	}
	return c.lines(owner)
}

func topicPath(prefix string, topic names.Topic) string {
	return rest.Path(prefix, string(topic.Domain), topic.Namespace.Tenant, topic.Namespace.Local, topic.Local)
}

func lookUpPartitions(c *call) error {
	members, err := c.members()
	if err != nil {
		return err
	}
	var lines []string
	served := map[string][]string{}
	for _, member := range members {
		owner, err := c.owner(member)
		if err != nil {
			return err
		}
		lines, served[owner] = append(lines, member.String()+"    "+owner), append(served[owner], member.String())
	}
	if get[bool](c, "sort-by-broker") {
		lines = nil
		for _, owner := range slices.Sorted(maps.Keys(served)) {
			lines = append(lines, owner+"    ["+strings.Join(served[owner], ", ")+"]")
		}
	}
	return c.lines(lines...)
}

// An end is the id of a terminated topic's last message.
type end struct{ LedgerID, EntryID, PartitionIndex int64 }

func (e end) String() string {
	return fmt.Sprintf("successfully terminated at %d:%d:%d", e.LedgerID, e.EntryID, e.PartitionIndex)
}

func printEnd(c *call, answer rest.Answer) error {
	var last end
	if err := json.Unmarshal(answer.Body, &last); err != nil {
		return fmt.Errorf("%s does not answer with a message id: %w", c.api.URL(), err)
	}
	return c.lines(fmt.Sprint("Topic ", last))
}

func printEnds(c *call, answer rest.Answer) error {
	var ends map[int]end
	if err := json.Unmarshal(answer.Body, &ends); err != nil {
		return fmt.Errorf("%s does not answer with message ids: %w", c.api.URL(), err)
	}
	var lines []string
	for _, i := range slices.Sorted(maps.Keys(ends)) {
		lines = append(lines, fmt.Sprintf("Topic %s %s", c.topic().Partition(i), ends[i]))
	}
	return c.lines(lines...)
}

// compactionStatus prints pulsar-admin's sentences, which scripts look for.
func compactionStatus(c *call) error {
	defer c.reassure()()
	for {
		var run struct{ Status, LastError string }
		switch err := c.api.Get(c.ctx, c.path+"/compaction", &run); {
		case err != nil:
			return err
		case run.Status == "NOT_RUN":
			return c.lines("Compaction has not been run for " + c.topic().String() + " since broker startup")
		case run.Status == "SUCCESS":
			return c.lines("Compaction was a success")
		case run.Status != "RUNNING":
			return fmt.Errorf("the compaction of %s has failed: %s", c.topic(), run.LastError)
		case !get[bool](c, "wait-complete"):
			return c.lines("Compaction is currently running")
		}
		if !sleep.For(c.ctx, pollInterval) {
			return fmt.Errorf("the compaction of %s goes on: %w", c.topic(), c.ctx.Err())
		}
	}
}
