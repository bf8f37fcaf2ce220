package stored

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/test/rig"
)

// A story stores some state, and finds it again. Any of its parts may be nil.
type story struct {
	name string
	// early ends up in Pebble's tables. late stays in its log and, in a cluster, is
	// what one keeper has yet to apply.
	early, late func(site)
	// check also goes on writing. It may run at any later date, and beside other checks.
	check func(site)
}

// stories are in the order in which they are written.
var stories = []story{
	tenants, policies, schemas, largeSnapshot,
	messages, partitions, batches, chunks, delays, duplicates, endings,
	ackHoles, batchAcks, redeliveries, deadLetters, trimming,
	compaction, unfinishedChunks, archiving, geoReplication, keyedState, transactions, split,
}

const (
	clusterName = "east"
	// forever is longer than any fixture will be in use.
	forever = 99 * 365 * 24 * time.Hour
)

// checkAll finds all that a fixture holds on a site that has opened its copy in dir.
func checkAll(t *testing.T, clients rig.Clients, dir string) {
	s := site{clients, dir, readNotes(t, dir)}
	require.NotEmpty(t, s.notes.Answers)
	for path, then := range s.notes.Answers {
		var was, now any
		require.NoError(t, json.Unmarshal(then, &was))
		require.NoError(t, json.Unmarshal(s.answer(path), &now))
		require.Equal(t, was, withoutNewFields(now, was), "GET %s", path)
	}
	require.NotEmpty(t, s.notes.Stories)
	t.Run("stories", func(t *testing.T) {
		for _, name := range s.notes.Stories {
			i := slices.IndexFunc(stories, func(s story) bool { return s.name == name })
			require.GreaterOrEqual(t, i, 0, "the fixture holds the story %q, which has lost its check", name)
			if check := stories[i].check; check != nil {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					check(s.in(t))
				})
			}
		}
	})
}

// withoutNewFields leaves out of a JSON value what a later release has added.
func withoutNewFields(now, was any) any {
	switch now := now.(type) {
	case map[string]any:
		old, _ := was.(map[string]any)
		for name, value := range now {
			if _, known := old[name]; known {
				now[name] = withoutNewFields(value, old[name])
			} else {
				delete(now, name)
			}
		}
	case []any:
		old, _ := was.([]any)
		for i := range min(len(now), len(old)) {
			now[i] = withoutNewFields(now[i], old[i])
		}
	}
	return now
}

// numbered returns payloads that count from first up to end.
func numbered(first, end int) (payloads []string) {
	for i := first; i < end; i++ {
		payloads = append(payloads, fmt.Sprint("m", i))
	}
	return payloads
}
