package names_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
)

// FuzzOtherNames checks that a namespace's, a keyed actor's and a shard's name
// each read back as themselves.
func FuzzOtherNames(f *testing.F) {
	for _, seed := range []string{"", "a", "a/b", "a/b/c", "a/b/c-shard-1", "a/b/c-partition-1", "keyed://a/b/c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ns, err := names.ParseNamespace(text); err == nil {
			require.Equal(t, text, ns.String())
		}
		if actor, err := names.ParseKeyed(text); err == nil {
			stored, err := names.ParseStored(actor.Shard(3).String())
			require.NoError(t, err)
			again, index := stored.ShardOf()
			require.Equal(t, actor, again)
			require.Equal(t, 3, index)
		}
	})
}
