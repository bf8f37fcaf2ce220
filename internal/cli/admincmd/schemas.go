package admincmd

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
)

func schemas() noun {
	topic := one(argument{name: "TOPIC", choices: topicChoices, path: func(text string) (string, error) {
		topic, err := names.ParseTopic(text)
		return rest.Path("/admin/v2/schemas", topic.Namespace.Tenant, topic.Namespace.Local, topic.Local), err
	}})
	file := []flag{{names: "filename -f", kind: text, required: true, usage: `a file of JSON with "type", "schema" and "properties"`}}
	return noun{name: "schemas", short: "Manage the schemas of topics", verbs: []verb{
		{name: "get", short: "Show a topic's latest schema, or others", args: topic, run: getSchemas, flags: []flag{
			{names: "version -v", kind: integer, usage: "the version to show"},
			{names: "all-version -a", kind: toggle, usage: "show every version"},
		}},
		{name: "upload", short: "Add a schema to a topic's history", example: "orders -f order.json", args: topic, flags: file, run: func(c *call) error {
			_, err := postSchema(c, "/schema")
			return err
		}},
		{name: "compatibility", short: "Say whether a schema could be uploaded, and if not why", args: topic, flags: file, run: func(c *call) error {
			answer, err := postSchema(c, "/compatibility")
			if err != nil {
				return err
			}
			return printJSON(c, answer)
		}},
		{name: "delete", short: "Delete every version of a topic's schema", args: topic, route: "DELETE /schema",
			print: func(*call, rest.Answer) error { return nil },
			flags: []flag{{names: "force -f", kind: toggle, query: "force", usage: "also count versions from 0 again"}},
		},
	}}
}

func postSchema(c *call, path string) (rest.Answer, error) {
	name := get[string](c, "filename")
	body, err := os.ReadFile(name)
	if err != nil {
		return rest.Answer{}, fmt.Errorf("read the schema: %w", err)
	}
	if !json.Valid(body) {
		return rest.Answer{}, cli.Usage(`%s is not JSON; write {"type": "AVRO", "schema": "...", "properties": {}}`, name)
	}
	return c.do("POST "+path, json.RawMessage(body))
}

// A storedSchema is a version as the admin API gives it.
type storedSchema struct {
	Version, Timestamp int64
	Type, Data         string
	Properties         map[string]string
}

// A schemaInfo is a version as pulsar-admin prints it.
type schemaInfo struct {
	Name       string            `json:"name"`
	Schema     json.RawMessage   `json:"schema"`
	Type       string            `json:"type"`
	Timestamp  int64             `json:"timestamp"`
	Properties map[string]string `json:"properties"`
}

func getSchemas(c *call) error {
	var found struct {
		storedSchema
		All []storedSchema `json:"getSchemaResponses"`
	}
	route := "GET /schema"
	switch all := get[bool](c, "all-version"); {
	case all && c.given("version"):
		return cli.Usage("give only one of --version and --all-version")
	case all:
		route = "GET /schemas"
	case c.given("version"):
		route = "GET /schema/{version}"
	}
	if err := c.read(route, &found); err != nil {
		return err
	}
	if found.All == nil {
		found.All = []storedSchema{found.storedSchema}
	}
	for _, stored := range found.All {
		if err := printSchema(c, stored); err != nil {
			return err
		}
	}
	return nil
}

func printSchema(c *call, stored storedSchema) (err error) {
	info := schemaInfo{c.topic().Local, json.RawMessage(stored.Data), stored.Type, stored.Timestamp, stored.Properties}
	if !json.Valid(info.Schema) {
		info.Schema, _ = json.Marshal(stored.Data) // A string always encodes.
	}
	var answer rest.Answer
	if get[bool](c, "all-version") || c.given("version") {
		answer.Body, err = json.Marshal(info)
	} else {
		answer.Body, err = json.Marshal(struct {
			Version int64      `json:"version"`
			Info    schemaInfo `json:"schemaInfo"`
		}{stored.Version, info})
	}
	if err != nil {
		return err
	}
	return printJSON(c, answer)
}
