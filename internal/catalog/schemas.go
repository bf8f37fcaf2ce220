package catalog

import (
	"fmt"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/internal/schema"
)

const (
	// maxSchemaVersions is the most versions in one topic's history.
	maxSchemaVersions = 1000
	// maxSchemaBytes bounds all histories together. Every node holds them in memory.
	maxSchemaBytes = 64 << 20
)

// historyOf returns what the names of a topic's versions begin with. Partitions
// share their topic's history, and so do both domains, which the admin API's
// routes do not tell apart.
func historyOf(topic names.Topic) string {
	whole, _ := topic.Parent()
	return whole.Namespace.String() + "/" + whole.Local + "/"
}

// Schemas returns a topic's history, which the caller must not change, and its
// revision, which is another after each change.
func (v *View) Schemas(topic names.Topic) (history schema.History, revision uint64) {
	for stored := range v.schemas.under(historyOf(topic)) {
		if revision = stored.Revision; stored.Deleted {
			continue
		}
		history = append(history, schema.Version{
			Schema: schema.Schema{Type: schema.Type(stored.Type), Data: stored.Data, Properties: stored.Properties},
			Number: schema.Number(stored.Number), Fingerprint: schema.Fingerprint(stored.Fingerprint), Created: time.UnixMilli(stored.Created),
		})
	}
	return history, revision
}

// nextSchema returns an empty version that follows a topic's last.
func (v *View) nextSchema(topic names.Topic, now time.Time) *records.SchemaVersion {
	next := &records.SchemaVersion{Revision: v.version + 1, Created: now.UnixMilli()}
	for stored := range v.schemas.under(historyOf(topic)) {
		next.Number = stored.Number + 1
	}
	next.Name = fmt.Sprintf("%s%016x", historyOf(topic), next.Number)
	return next
}

// AddSchema appends to a topic's history, unless that has changed since Revision.
// The sender has checked the schema against it, which would hold the catalog up.
// The topic need not exist.
type AddSchema struct {
	Topic       names.Topic
	Revision    uint64
	Schema      schema.Schema
	Fingerprint []byte
}

func (c AddSchema) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	next := v.nextSchema(c.Topic, now)
	next.Type, next.Data, next.Properties, next.Fingerprint = int32(c.Schema.Type), c.Schema.Data, c.Schema.Properties, c.Fingerprint
	switch history, revision := v.Schemas(c.Topic); {
	case v.namespaces.get(c.Topic.Namespace.String()) == nil:
		return nil, errNoNamespaceFor(c.Topic)
	case revision != c.Revision:
		return nil, fault.New(fault.Unavailable, "the schemas of %s are being changed by another client; try again", c.Topic)
	case len(history) >= maxSchemaVersions:
		return nil, fault.New(fault.NotAllowed, "%s has the limit of %d schema versions; use one of them, or delete its schema", c.Topic, maxSchemaVersions)
	case v.schemaBytes+next.SizeVT() > maxSchemaBytes:
		return nil, fault.New(fault.NotAllowed, "the cluster has the limit of %d MiB of schemas; delete some", maxSchemaBytes>>20)
	}
	return &records.CatalogChange{Schemas: []*records.SchemaVersion{next}}, nil
}

// DeleteSchemas empties a topic's history. Its numbers go on where they were, so
// that no stored message is read with a later schema. With Force they start again.
type DeleteSchemas struct {
	Topic names.Topic
	Force bool
}

func (c DeleteSchemas) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	change := &records.CatalogChange{RemovedSchemas: []string{historyOf(c.Topic)}}
	switch history, revision := v.Schemas(c.Topic); {
	case revision == 0, len(history) == 0 && !c.Force:
		return &records.CatalogChange{}, nil
	case !c.Force:
		tombstone := v.nextSchema(c.Topic, now)
		tombstone.Deleted = true
		change.Schemas = []*records.SchemaVersion{tombstone}
	}
	return change, nil
}

// removeOrphanSchemas makes a change also remove the histories of the topics and
// namespaces that it removes.
func (v *View) removeOrphanSchemas(change *records.CatalogChange) {
	for _, name := range change.RemovedNamespaces {
		if v.schemas.anyUnder(name + "/") {
			change.RemovedSchemas = append(change.RemovedSchemas, name+"/")
		}
	}
	for _, name := range change.RemovedTopics {
		removed, _ := names.ParseTopic(name) // Only parsed names are stored.
		whole, _ := removed.Parent()
		shared := slices.ContainsFunc(names.Domains, func(domain names.Domain) bool {
			whole.Domain = domain
			return whole != removed && v.topics.get(whole.String()) != nil
		})
		if !shared && v.schemas.anyUnder(historyOf(removed)) {
			change.RemovedSchemas = append(change.RemovedSchemas, historyOf(removed))
		}
	}
}

func (v *View) applySchemas(c *records.CatalogChange) {
	for _, prefix := range c.RemovedSchemas {
		for _, stored := range slices.Collect(v.schemas.under(prefix)) {
			v.schemaBytes -= v.schemas.remove(stored.Name).SizeVT()
		}
	}
	for _, stored := range c.Schemas {
		v.schemas.put(stored)
		v.schemaBytes += stored.SizeVT()
	}
}
