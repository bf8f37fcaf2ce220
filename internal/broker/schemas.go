package broker

import (
	"context"
	"slices"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/schema"
	"github.com/geminga-mq/geminga/topics"
)

// SchemaRules are the policies that govern a topic's schemas.
type SchemaRules struct {
	Strategy schema.Strategy
	// AutoUpdate lets clients add versions. Without it only the admin API does.
	AutoUpdate bool
	// Required keeps producers with no schema off a topic that has one.
	Required bool
}

// SchemaRules returns the rules that are in force for a topic.
func (b *Broker) SchemaRules(name names.Topic) SchemaRules {
	set := b.Policies(name)
	return SchemaRules{Strategy: set.SchemaStrategy(), AutoUpdate: policy.SchemaAutoUpdate.In(set), Required: policy.SchemaValidation.In(set)}
}

// Schema returns a version of a topic's schema, or with nil the latest.
func (b *Broker) Schema(ctx context.Context, name names.Topic, number *schema.Number) (schema.Version, error) {
	if number == nil {
		if err := b.Sync(ctx); err != nil {
			return schema.Version{}, err
		}
	}
	return read(ctx, b, func(v *catalog.View) (schema.Version, error) {
		history, _ := v.Schemas(name)
		switch {
		case len(history) == 0:
			return schema.Version{}, fault.New(fault.NotFound, "Schema not found: %s has none", name)
		case number == nil:
			return history[len(history)-1], nil
		}
		if version, ok := history.Numbered(*number); ok {
			return version, nil
		}
		return schema.Version{}, fault.New(fault.NotFound, "Schema not found: %s has versions %d to %d, and not %d",
			name, history[0].Number, history[len(history)-1].Number, *number)
	})
}

// Decode returns a payload as text, by the schema version in its message's
// metadata. A message that has none is returned as it is.
func (b *Broker) Decode(ctx context.Context, name names.Topic, schemaVersion, payload []byte) ([]byte, error) {
	number, ok := schema.NumberIn(schemaVersion)
	if !ok {
		return payload, nil
	}
	version, err := b.Schema(ctx, name, &number)
	if err != nil {
		return nil, err
	}
	definition, err := schema.Parse(version.Schema)
	if err != nil {
		return nil, err
	}
	return definition.Decode(payload)
}

// UploadSchema returns the number of d in a topic's history, and adds it if it
// is new and compatible.
func (b *Broker) UploadSchema(ctx context.Context, name names.Topic, d *schema.Definition) (schema.Number, error) {
	return b.register(ctx, name, d, true)
}

// RegisterSchema is UploadSchema for a client, which a policy may keep from adding.
func (b *Broker) RegisterSchema(ctx context.Context, name names.Topic, d *schema.Definition) (schema.Number, error) {
	return b.register(ctx, name, d, false)
}

// register starts from a fresh catalog: a stale one could give the number of a
// deleted version, and messages would carry it for good.
func (b *Broker) register(ctx context.Context, name names.Topic, d *schema.Definition, admin bool) (schema.Number, error) {
	if err := b.Sync(ctx); err != nil {
		return 0, err
	}
	return patiently(ctx, func(ctx context.Context) (schema.Number, error) {
		for {
			history, revision := b.Catalog.View().Schemas(name)
			if known, ok := history.Find(d); ok {
				return known.Number, nil
			}
			rules := b.SchemaRules(name)
			if !admin && !rules.AutoUpdate {
				return 0, fault.New(fault.IncompatibleSchema,
					"%s does not have this schema, and clients may not add one; upload it first, or allow schema auto-update", name)
			}
			if err := history.Admit(d, rules.Strategy); err != nil {
				return 0, about(name, err)
			}
			if err := b.Catalog.Do(ctx, catalog.AddSchema{Topic: name, Revision: revision, Schema: d.Schema, Fingerprint: d.Fingerprint[:]}); err != nil {
				return 0, err
			}
		}
	})
}

func about(name names.Topic, err error) error {
	return fault.New(fault.From(err).Kind, "%s: %v", name, err)
}

// AdmitSchemaless returns why a producer with no schema may not write to a topic.
func (b *Broker) AdmitSchemaless(name names.Topic) error {
	if !b.SchemaRules(name).Required {
		return nil
	}
	if history, _ := b.Catalog.View().Schemas(name); len(history) > 0 {
		return fault.New(fault.IncompatibleSchema, "%s enforces its schema; give the producer one, or turn schema validation off", name)
	}
	return nil
}

// AdmitReader returns why a consumer cannot read a topic with d. On a topic that
// has no schema and has not been used without one, it registers d.
func (b *Broker) AdmitReader(ctx context.Context, name names.Topic, d *schema.Definition) error {
	history, _ := b.Catalog.View().Schemas(name)
	if len(history) > 0 && history.AdmitReader(d, b.SchemaRules(name).Strategy) == nil {
		return nil
	}
	// The stats come first. Whoever they show has by then registered its schema.
	stats, err := b.Stats(ctx, name)
	if err == nil {
		err = b.Sync(ctx)
	}
	if err != nil {
		return err
	}
	history, _ = b.Catalog.View().Schemas(name)
	strategy := b.SchemaRules(name).Strategy
	switch {
	case len(history) > 0:
		if err := history.AdmitReader(d, strategy); err != nil {
			return about(name, err)
		}
	case !inUse(stats):
		_, err = b.RegisterSchema(ctx, name, d)
	case strategy != schema.AlwaysCompatible:
		err = fault.New(fault.IncompatibleSchema,
			"%s has messages or clients, and no schema; subscribe without one, or upload the schema first", name)
	}
	return err
}

func inUse(stats topics.Stats) bool {
	return len(stats.Producers) > 0 ||
		slices.ContainsFunc(stats.Ledgers, func(l topics.LedgerStats) bool { return l.Entries > 0 }) ||
		slices.ContainsFunc(stats.Subscriptions, func(s topics.SubscriptionStats) bool { return s.Consumers > 0 })
}
