package main

import (
	"os"
	"regexp"
)

// pinnedTest wakes from a sleep, starts a goroutine, and must cancel a context before
// that has run. GOMAXPROCS=1 is not enough, because the runtime's monitor thread wakes
// too, and preempts it. On one processor, under the batch policy, that thread waits its turn.
const pinnedTest = "TestMemLimitContextCancel"

var firstProcessor = regexp.MustCompile(`Cpus_allowed_list:\s*(\d+)`)

// pinning returns the words that go before a test's command, if any. Only Linux has them.
func pinning(test string) []string {
	if test != pinnedTest {
		return nil
	}
	status, err := os.ReadFile("/proc/self/status")
	found := firstProcessor.FindSubmatch(status)
	if err != nil || found == nil {
		return nil
	}
	return []string{"chrt", "--batch", "0", "taskset", "--cpu-list", string(found[1])}
}
