package offered

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARecordOnlyGrows(t *testing.T) {
	const before = "a int\nb int\n"
	for name, c := range map[string]struct {
		lines          []string
		add            bool
		failure, after string
	}{
		"the same, in any order": {lines: []string{"b int", "a int", "a int"}, after: before},
		"new":                    {lines: []string{"a int", "ab int", "b int"}, failure: "`make record`:\n\tab int", after: before},
		"new, and added":         {lines: []string{"b int", "ab int", "a int"}, add: true, after: "a int\nab int\nb int\n"},
		"gone":                   {lines: []string{"a int"}, failure: "beside them:\n\tb int", after: before},
		"gone, and not dropped":  {lines: []string{"a int"}, add: true, failure: "broken promises", after: before},
		"changed, and not added": {lines: []string{"a int", "b bool"}, add: true, failure: "broken promises", after: before},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "record.txt")
			require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
			if err := compare(path, c.lines, c.add); c.failure == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.failure)
			}
			after, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, c.after, string(after))
		})
	}
}

func TestAMissingRecordIsNotMadeAnew(t *testing.T) {
	require.ErrorIs(t, compare(filepath.Join(t.TempDir(), "record.txt"), []string{"a int"}, true), os.ErrNotExist)
}
