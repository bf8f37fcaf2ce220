package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/schema"
)

type schemaData struct {
	Version    schema.Number     `json:"version"`
	Type       string            `json:"type"`
	Data       string            `json:"data"`
	Properties map[string]string `json:"properties"`
}

// versions has the target's number for each of the source's.
type versions map[schema.Number]schema.Number

func schemasPath(t names.Topic) string { return pathUnder("/admin/v2/schemas", t) }

// sourceSchemasPath escapes a name twice for a Pulsar, whose routes of schemas alone decode it twice.
func (im *importer) sourceSchemasPath(ctx context.Context, t names.Topic) (string, error) {
	if !strings.ContainsAny(t.Local, "+%") {
		return schemasPath(t), nil
	}
	var node json.RawMessage
	err := getIfAny(ctx, im.source, "/api/v1/whoami", &node)
	if node == nil {
		t.Local = url.QueryEscape(t.Local)
	}
	return schemasPath(t), err
}

// readSchemas returns a topic's history, the oldest first. It fails if the target would
// refuse a version, since the messages of that one could never be decoded.
func (im *importer) readSchemas(ctx context.Context, t names.Topic) ([]schemaData, error) {
	var all struct {
		History []schemaData `json:"getSchemaResponses"`
	}
	path, err := im.sourceSchemasPath(ctx, t)
	if err != nil {
		return nil, err
	}
	if err := getIfAny(ctx, im.source, path+"/schemas", &all); err != nil {
		return nil, err
	}
	slices.SortFunc(all.History, func(a, b schemaData) int { return cmp.Compare(a.Version, b.Version) })
	for _, s := range all.History {
		given, err := schema.FromText(s.Type, s.Data, s.Properties)
		if err == nil {
			_, err = schema.Parse(given)
		}
		if err != nil {
			return nil, fmt.Errorf("version %d of its schema cannot be copied, and so neither are its messages: %w", s.Version, err)
		}
	}
	return all.History, nil
}

func (im *importer) uploadSchemas(ctx context.Context, t names.Topic, history []schemaData) (versions, error) {
	numbers := versions{}
	for _, s := range history {
		body := struct {
			Type       string            `json:"type"`
			Schema     string            `json:"schema"`
			Properties map[string]string `json:"properties"`
		}{s.Type, s.Data, s.Properties}
		var answer struct {
			Version struct{ Version schema.Number }
		}
		if err := im.target.writeFor(ctx, http.MethodPost, schemasPath(t)+"/schema", body, &answer); err != nil {
			return nil, fmt.Errorf("upload version %d of its schema: %w", s.Version, err)
		}
		numbers[s.Version] = answer.Version.Version
	}
	return numbers, nil
}
