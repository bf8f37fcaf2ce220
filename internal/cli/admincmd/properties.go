package admincmd

import "github.com/geminga-mq/geminga/internal/cli/rest"

var keyFlag = flag{names: "key -k", kind: text, required: true, usage: "the property's key"}

func namespaceProperties() []verb {
	ns := one(namespaceArg)
	return []verb{
		{name: "get-properties", short: "Show a namespace's properties", args: ns, route: "GET /properties"},
		{name: "get-property", short: "Show one of a namespace's properties", args: ns, flags: []flag{keyFlag}, route: "GET /property/{key}", print: printBare},
		{
			name: "set-properties", short: "Add or change a namespace's properties", example: "shop/orders --properties owner=billing,tier=gold", args: ns,
			flags: []flag{{names: "properties -p", kind: pairs, required: true, field: ".", usage: "the properties"}}, route: "PUT /properties",
		},
		{
			name: "set-property", short: "Add or change one of a namespace's properties", args: ns,
			flags: []flag{keyFlag, {names: "value -v", kind: text, required: true, usage: "its value"}},
			run: func(c *call) error {
				return c.send("PUT /properties", map[string]string{get[string](c, "key"): get[string](c, "value")})
			},
		},
		{name: "remove-property", short: "Remove one of a namespace's properties", args: ns, flags: []flag{keyFlag}, route: "DELETE /property/{key}", print: printRemoved},
		{name: "clear-properties", short: "Remove all of a namespace's properties", args: ns, route: "DELETE /properties"},
	}
}

func topicProperties() []verb {
	topic, key := one(topicArg), keyFlag
	key.query = "key"
	return []verb{
		{name: "get-properties", short: "Show a topic's properties", args: topic, route: "GET /properties"},
		{
			name: "update-properties", short: "Add or change a topic's properties", example: "orders --property owner=billing", args: topic,
			flags: []flag{{names: "property -p", kind: pairs, required: true, field: ".", usage: "the properties"}}, route: "PUT /properties",
		},
		{name: "remove-properties", short: "Remove one of a topic's properties", args: topic, flags: []flag{key}, route: "DELETE /properties"},
		{
			name: "get-subscription-properties", short: "Show a subscription's properties", args: topic, flags: []flag{subscriptionFlag},
			route: "GET" + subscriptionPath + "/properties",
		},
		{
			name: "update-subscription-properties", short: "Replace a subscription's properties", args: topic,
			flags: []flag{
				subscriptionFlag,
				{names: "property -p", kind: pairs, usage: "the properties"},
				{names: "clear -c", kind: toggle, usage: "remove them all"},
			},
			run: func(c *call) error {
				if _, err := c.exactlyOne("property", "clear"); err != nil {
					return err
				}
				return c.send("PUT"+subscriptionPath+"/properties", get[map[string]string](c, "property"))
			},
		},
	}
}

func printRemoved(c *call, answer rest.Answer) error {
	if len(answer.Body) == 0 {
		return nil
	}
	return printText(c, answer)
}
