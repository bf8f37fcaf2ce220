package main

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheListHoldsTheWholeSuite(t *testing.T) {
	tests, err := parseList(testsFile, waitingFile)
	require.NoError(t, err)
	sizes := map[string]int{}
	for _, test := range tests {
		sizes[test.group]++
	}
	require.Equal(t, map[string]int{"core": 189, "admin": 66, "policy": 10, "schema": 18, "security": 32, "txn": 9}, sizes)
	require.Len(t, slices.DeleteFunc(tests, func(t test) bool { return !t.timed() }), len(timedTests))
}

const sampleTests = `
# A comment.
core   pulsar TestSend
schema pulsar TestAvro
schema pulsar TestJSON
txn    pulsar TestCommit
`

func TestMistakesInTheListsAreRefused(t *testing.T) {
	for _, c := range []struct{ tests, waiting, want string }{
		{"core TestSend", "", "tests.txt:1: 2 fields"},
		{sampleTests + "txn pulsar TestSend", "", "tests.txt:7: TestSend is listed twice"},
		{sampleTests, "txn", "txn has no reason"},
		{sampleTests, "TestGone needs luck", "TestGone is no group or test"},
		{sampleTests, "TestSend is flaky", "cannot wait"},
		{sampleTests, "core is hard", "cannot wait"},
	} {
		_, err := parseList(c.tests, c.waiting)
		require.ErrorContains(t, err, c.want)
	}
}

func TestSelection(t *testing.T) {
	tests, err := parseList(sampleTests, "txn needs transactions\nTestAvro needs Avro")
	require.NoError(t, err)
	names := func(tests []test) (names []string) {
		for _, test := range tests {
			names = append(names, test.name)
		}
		return names
	}

	for _, c := range []struct {
		selection    selection
		chosen, held []string
	}{
		{selection{}, []string{"TestSend", "TestJSON"}, []string{"TestAvro", "TestCommit"}},
		{selection{groups: []string{"schema"}}, []string{"TestJSON"}, []string{"TestAvro"}},
		{selection{pattern: regexp.MustCompile("Commit"), waiting: true}, []string{"TestCommit"}, nil},
	} {
		chosen, held, err := c.selection.split(tests)
		require.NoError(t, err)
		require.Equal(t, c.chosen, names(chosen))
		require.Equal(t, c.held, names(held))
	}

	_, _, err = selection{groups: []string{"txn"}}.split(tests)
	require.ErrorContains(t, err, "no test to run: 1 match but wait")
	_, _, err = selection{groups: []string{"core", "shema"}}.split(tests)
	require.ErrorContains(t, err, "-group shema: no such group")
}
