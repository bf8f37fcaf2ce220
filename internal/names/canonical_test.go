package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

// awkward joins the pieces that mean something to the parser.
var awkward = rapid.Map(
	rapid.SliceOfN(rapid.SampledFrom([]string{"a", "0", "1", ".", ":", "/", "://", "-partition-", "-partition-0"}), 1, 4),
	func(pieces []string) string { return strings.Join(pieces, "") })

// requireCanonical checks that topic's full name, and its parent's, lead back to them.
func requireCanonical(t require.TestingT, topic names.Topic) {
	require.Equal(t, topic, parse(t, topic.String()))
	if parent, index := topic.Parent(); index >= 0 {
		require.Equal(t, parent, parse(t, parent.String()))
		require.Equal(t, topic, parent.Partition(index))
	}
}

func TestTwoTopicsNeverShareAFullName(t *testing.T) {
	seen := map[string]names.Topic{}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			ns, err := names.NewNamespace(awkward.Draw(t, "tenant"), awkward.Draw(t, "namespace"))
			if err != nil {
				continue
			}
			topic, err := names.NewTopic(names.Persistent, ns, awkward.Draw(t, "topic"))
			if err != nil {
				continue
			}
			requireCanonical(t, topic)
			if other, ok := seen[topic.String()]; ok {
				require.Equal(t, other, topic)
			}
			seen[topic.String()] = topic
		}
	})
	require.NotEmpty(t, seen)
}

func FuzzParseTopic(f *testing.F) {
	for _, seed := range []string{"", "t", "a/b/c", "non-persistent://a/b/c-partition-3", "t-partition-1-partition-2", "://"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		topic, err := names.ParseTopic(name)
		if err != nil {
			require.ErrorIs(t, err, fault.InvalidName)
			return
		}
		require.True(t, strings.HasSuffix(topic.String(), name), "%q became %s", name, topic)
		requireCanonical(t, topic)
	})
}
