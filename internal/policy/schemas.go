package policy

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/geminga-mq/geminga/internal/schema"
)

// undefined is the strategy that leaves the choice to the wider scope.
const undefined schema.Strategy = "UNDEFINED"

// The policies of the schema registry.
var (
	SchemaCompatibility = define(Row{
		Name: "schema_compatibility", Help: "which schemas may follow a topic's earlier ones",
		Namespace: Route{"schemaCompatibilityStrategy", "schema-compatibility-strategy"},
		Topic:     Route{"schemaCompatibilityStrategy", "schema-compatibility-strategy"},
		Field:     "schema_compatibility_strategy", Unset: `"` + string(undefined) + `"`, UnsetRemoves: true,
		Flags: []Flag{
			{
				Name: "compatibility", Short: "c", syntax: upperCase,
				Help: "FULL, BACKWARD or FORWARD, each also with _TRANSITIVE; ALWAYS_COMPATIBLE or ALWAYS_INCOMPATIBLE",
			},
			{Name: "strategy", Short: "s", Help: "the same as --compatibility", syntax: upperCase},
		},
	}, schema.Full, func(s schema.Strategy) error {
		return oneOf("schema compatibility strategy", s, append(slices.Sorted(maps.Values(oldStrategies)), undefined)...)
	})

	SchemaAutoUpdate = define(Row{
		Name: "schema_auto_update", Help: "whether clients may add schemas, or only the admin API",
		Namespace: Route{"isAllowAutoUpdateSchema", "is-allow-auto-update-schema"},
		Field:     "is_allow_auto_update_schema", Unset: "true", Flags: switches("", ""),
	}, true, nil)

	SchemaValidation = define(Row{
		Name: "schema_validation", Help: "whether a topic that has a schema refuses producers that have none",
		Namespace: Route{"schemaValidationEnforced", "schema-validation-enforce"},
		Topic:     Route{"schemaValidationEnforced", "schema-validation-enforce"},
		Field:     "schema_validation_enforced", Unset: "false", Flags: switches("", ""),
	}, false, nil)

	// oldSchemaCompatibility is the name that the strategy had in Pulsar 2.4.
	oldSchemaCompatibility = define(Row{
		Name: "schema_auto_update_strategy", Help: "the schema compatibility strategy by its old name, which the new one overrides",
		Namespace: Route{"schemaAutoUpdateCompatibilityStrategy", "schema-autoupdate-strategy"},
		Field:     "schema_auto_update_compatibility_strategy", Unset: `"Full"`,
		Flags: []Flag{
			{Name: "compatibility", Short: "c", Help: "such as Full, Backward, Forward or None", syntax: oldStrategy},
			{Name: "disabled", Short: "d", Help: "allow no new schema", Switch: true, syntax: noUpdates},
		},
	}, "Full", func(s string) error {
		return oneOf("schema auto-update strategy", s, slices.Sorted(maps.Keys(oldStrategies))...)
	})
)

var oldStrategies = map[string]schema.Strategy{
	"AutoUpdateDisabled": schema.AlwaysIncompatible, "AlwaysCompatible": schema.AlwaysCompatible,
	"Backward": schema.Backward, "BackwardTransitive": schema.BackwardTransitive,
	"Forward": schema.Forward, "ForwardTransitive": schema.ForwardTransitive,
	"Full": schema.Full, "FullTransitive": schema.FullTransitive,
}

var (
	// oldStrategy takes any case, and pulsar-admin's None.
	oldStrategy = syntax{parse: func(s string) (any, error) {
		if strings.EqualFold(s, "none") {
			return "AlwaysCompatible", nil
		}
		for name := range oldStrategies {
			if strings.EqualFold(s, name) {
				return name, nil
			}
		}
		return s, nil
	}}
	noUpdates = syntax{parse: func(s string) (any, error) {
		if on, _ := strconv.ParseBool(s); !on {
			return nil, errors.New("want true, or else --compatibility")
		}
		return "AutoUpdateDisabled", nil
	}}
)

// SchemaStrategy returns the strategy that holds under the set, by either name.
func (s Set) SchemaStrategy() schema.Strategy {
	if strategy := SchemaCompatibility.Or(s, undefined); strategy != undefined {
		return strategy
	}
	return oldStrategies[oldSchemaCompatibility.In(s)]
}
