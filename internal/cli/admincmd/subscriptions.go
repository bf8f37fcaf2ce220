package admincmd

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/cli"
)

const subscriptionPath = " /subscription/{subscription}"

var subscriptionFlag = flag{
	names: "subscription -s", kind: text, required: true, usage: "the subscription",
	choices: func(c *call, _ string) []string { return c.names(c.path+"/subscriptions", "", "") },
}

var forceKeyed = flag{names: "force -f", kind: toggle, query: "force", usage: "do it even to what a keyed actor reads"}

// A position is a message id as the routes take it.
type position struct {
	Ledger     int64             `json:"ledgerId"`
	Entry      int64             `json:"entryId"`
	BatchIndex int64             `json:"batchIndex"`
	Excluded   bool              `json:"excluded"`
	Properties map[string]string `json:"properties,omitempty"`
}

// messageID takes the forms that clients print: the third number is a partition's.
var messageID = kind{name: "ID", words: []string{"earliest", "latest"}, parse: func(s string) (any, error) {
	switch strings.ToLower(s) {
	case "earliest":
		return position{Ledger: -1, Entry: -1, BatchIndex: -1}, nil
	case "latest":
		return position{Ledger: math.MaxInt64, Entry: math.MaxInt64, BatchIndex: -1}, nil
	}
	want, parts, numbers := errors.New("want earliest, latest or LEDGER:ENTRY"), strings.Split(s, ":"), []int64{-1, -1, -1, -1}
	if len(parts) < 2 || len(parts) > len(numbers) {
		return nil, want
	}
	for i, part := range parts {
		var err error
		if numbers[i], err = strconv.ParseInt(part, 10, 64); err != nil {
			return nil, want
		}
	}
	return position{Ledger: numbers[0], Entry: numbers[1], BatchIndex: numbers[3]}, nil
}}

func subscriptionVerbs() []verb {
	topic := one(topicArg)
	exclude := flag{names: "exclude-reset-position -e", kind: toggle, usage: "leave out the message that the id names"}
	expiry := flag{names: "expireTime -t", kind: age, usage: "ack what is older than this, such as 30s, 10m or 2d"}
	return append(replicatedSubscriptionVerbs(), []verb{
		{name: "subscriptions", short: "List a topic's subscriptions", args: topic, route: "GET /subscriptions", print: printLines},
		{
			name: "create-subscription", short: "Create a subscription, which keeps messages until a consumer comes", args: topic,
			example: "orders --subscription billing --messageId earliest",
			flags: []flag{
				subscriptionFlag,
				{names: "messageId -m", kind: messageID, value: "latest", usage: "where it starts: earliest, latest or LEDGER:ENTRY"},
				{names: "property -p", kind: pairs, usage: "a property; may be repeated"},
				{names: "replicated -r", kind: toggle, query: "replicated", usage: "have the other replication clusters follow it"},
			},
			run: func(c *call) error {
				start := get[position](c, "messageId")
				start.Properties = get[map[string]string](c, "property")
				return c.send("PUT"+subscriptionPath, start)
			},
		},
		{name: "unsubscribe", short: "Delete a subscription", args: topic, flags: []flag{subscriptionFlag, force}, route: "DELETE" + subscriptionPath},
		{
			name: "reset-cursor", short: "Move a subscription to a time or to a message", args: topic, run: resetCursor,
			long:    "Its consumers reconnect, and get all from there on. It cannot go back further than the\ntopic stores: set a retention to keep what is acked.",
			example: "orders --subscription billing --time 10m",
			flags: []flag{
				subscriptionFlag, exclude, forceKeyed,
				{names: "time -t", kind: age, usage: "go back this far from now, such as 10m, 3h or 2d"},
				{names: "messageId -m", kind: messageID, usage: "go to earliest, latest or LEDGER:ENTRY"},
			},
		},
		{
			name: "skip", short: "Ack the first entries of a backlog", example: "orders --subscription billing --count 1", args: topic,
			long:  "A batch is one entry. On a partitioned topic, name a partition.",
			flags: []flag{subscriptionFlag, {names: "count -n", kind: integer, required: true, usage: "how many entries"}, forceKeyed},
			route: "POST" + subscriptionPath + "/skip/{count}",
		},
		{
			name: "clear-backlog", aliases: []string{"skip-all"}, short: "Ack all that waits for a subscription", args: topic,
			flags: []flag{subscriptionFlag, forceKeyed}, route: "POST" + subscriptionPath + "/skip_all",
		},
		{
			name: "expire-messages", short: "Ack a subscription's messages up to an age or an id", example: "orders --subscription billing --expireTime 2d",
			args: topic, run: expire, flags: []flag{
				subscriptionFlag, expiry, exclude, forceKeyed, {names: "position -p", kind: messageID, usage: "ack up to LEDGER:ENTRY, or latest"},
			},
		},
		{
			name: "expire-messages-all-subscriptions", short: "Ack a topic's old messages on every subscription", args: topic,
			flags: []flag{required(expiry), forceKeyed}, route: "POST /all_subscription/expireMessages/{expireTime}",
		},
		{
			name: "analyze-backlog", short: "Count a backlog's entries and messages by reading it", args: topic,
			flags: []flag{subscriptionFlag}, route: "POST" + subscriptionPath + "/analyzeBacklog",
		},
	}...)
}

// timeOrID returns the id that the second flag gives, or nil if the first is given.
func (c *call) timeOrID(timeFlag, idFlag string) (*position, error) {
	switch chosen, err := c.exactlyOne(timeFlag, idFlag); {
	case err != nil:
		return nil, err
	case chosen == idFlag:
		at := get[position](c, idFlag)
		at.Excluded = get[bool](c, "exclude-reset-position")
		return &at, nil
	case c.given("exclude-reset-position"):
		return nil, cli.Usage("--exclude-reset-position needs --%s", idFlag)
	}
	return nil, nil
}

func resetCursor(c *call) error {
	switch to, err := c.timeOrID("time", "messageId"); {
	case err != nil:
		return err
	case to != nil:
		return c.send("POST"+subscriptionPath+"/resetcursor", to)
	}
	now := time.Now()
	return c.send(fmt.Sprint("POST", subscriptionPath, "/resetcursor/", now.UnixMilli()-1000*min(get[int64](c, "time"), now.Unix())), nil)
}

func expire(c *call) error {
	switch through, err := c.timeOrID("expireTime", "position"); {
	case err != nil:
		return err
	case through != nil:
		return c.send("POST"+subscriptionPath+"/expireMessages", through)
	}
	return c.send("POST"+subscriptionPath+"/expireMessages/{expireTime}", nil)
}
