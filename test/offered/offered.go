// Package offered keeps the record of what releases have offered to programs, so
// that no later build takes any of it back. Each record is a sorted text file in
// testdata, with one promise on each line. The tests named TestOffered..., here and
// beside the code that they describe, derive the lines from that code.
package offered

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var record = flag.Bool("record", false, "add what is newly offered to test/offered/testdata")

// Check fails the test unless lines are just those of the named record.
func Check(t *testing.T, name string, lines []string) {
	t.Helper()
	require.NoError(t, compare(filepath.Join(moduleRoot(t), "test", "offered", "testdata", name+".txt"), lines, *record))
}

// compare adds new lines to the file if add is set, and never drops one.
func compare(path string, lines []string, add bool) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	gone, added := without(recorded, lines), without(lines, recorded)

	var failures []error
	if len(gone) > 0 {
		failures = append(failures, listing(path, "broken promises: a release has offered these, so bring them back, and offer any new form beside them", gone))
	}
	switch {
	case len(added) == 0:
	case add && len(gone) == 0:
		return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
	default:
		failures = append(failures, listing(path, "newly offered: if every later release is to keep these, run `make record`", added))
	}
	return errors.Join(failures...)
}

func without(lines, others []string) []string {
	known := map[string]bool{}
	for _, line := range others {
		known[line] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return known[line] })
}

func listing(path, heading string, lines []string) error {
	return fmt.Errorf("%s: %s:\n\t%s", filepath.Base(path), heading, strings.Join(lines, "\n\t"))
}

func moduleRoot(t *testing.T) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "the test runs outside the module")
		dir = filepath.Dir(dir)
	}
}
