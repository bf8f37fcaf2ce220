package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheReportQuotesOnlyFailures(t *testing.T) {
	var out strings.Builder
	r := &report{out: &out}
	r.add(test{name: "TestSend"}, result{Output: "chatter\n", Elapsed: time.Second})
	r.add(test{name: "TestSeek"}, result{Failure: "it broke", Output: "want 1\n", NodeLog: "ready\n"})
	r.finish([]test{{group: "txn", waiting: "needs transactions"}})
	require.Equal(t, `ok   TestSend (1.0s)
FAIL TestSeek (0.0s): it broke
     the test's output:
     | want 1
     the node's log:
     | ready

  1 waiting in txn: needs transactions
FAIL TestSeek
1 passed, 1 failed
`, out.String())
}

func TestAGoroutineDumpDoesNotHideItsCause(t *testing.T) {
	got := excerpt(strings.Repeat("early\n", 500) + "cause\npanic: boom\n" + strings.Repeat("frame\n", 500))
	require.Contains(t, got, "cause\npanic: boom\nframe\n")
	require.Equal(t, 2*excerptLines+2, strings.Count(got, "\n"))
}
