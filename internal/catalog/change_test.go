package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

func TestReplayRefusesWhatAViewCouldNotRead(t *testing.T) {
	for cause, change := range map[string]*records.CatalogChange{
		`topic "a/b"`:            {Topics: []*records.Topic{{Name: "a/b", Incarnation: 1}}},
		`topic "c/d"`:            {Keyed: []*records.Keyed{{Name: "t/n/k", Inputs: []*records.KeyedInput{{Topic: "c/d"}}}}},
		"lacks a part":           {Grants: []*records.Grant{{Name: "t/n" + grantJoint + "role", Actions: []string{"produce"}}}},
		"fingerprint of 3 bytes": {Schemas: []*records.SchemaVersion{{Name: "t/n/a/0", Fingerprint: []byte{1, 2, 3}}}},
	} {
		_, err := Decode(records.Encode(change))
		require.ErrorContains(t, err, cause)
		_, err = replay(persistence.History{Events: [][]byte{records.Encode(change)}})
		require.ErrorContains(t, err, cause)
	}
}
