package names_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
)

var longestName = strings.Repeat("x", names.MaxName)

func parse(t require.TestingT, name string) names.Topic {
	topic, err := names.ParseTopic(name)
	require.NoError(t, err)
	return topic
}

func TestParseTopicCompletesShortNames(t *testing.T) {
	for name, want := range map[string]string{
		"orders":                          "persistent://public/default/orders",
		"shop/eu/orders":                  "persistent://shop/eu/orders",
		"persistent://shop/eu/orders":     "persistent://shop/eu/orders",
		"non-persistent://shop/eu/orders": "non-persistent://shop/eu/orders",
		"größe: 100%?":                    "persistent://public/default/größe: 100%?",
		longestName + "-partition-9999":   "persistent://public/default/" + longestName + "-partition-9999",
	} {
		require.Equal(t, want, parse(t, name).String())
	}
}

func TestParseTopicSaysWhatIsWrong(t *testing.T) {
	for name, want := range map[string]string{
		"eu/orders":                        "write it as topic,",
		"persistent://orders":              "write it as topic,",
		"durable://shop/eu/orders":         "use persistent or non-persistent",
		"persistent://shop/us/eu/old":      "cannot hold a slash",
		"persistent://shop//orders":        `namespace ""`,
		"":                                 "use 1 to 1024 bytes",
		"..":                               "use 1 to 1024 bytes",
		"-partition-0":                     "use 1 to 1024 bytes",
		longestName + "x":                  "use 1 to 1024 bytes",
		"a\x00b":                           "no control characters",
		"\xff":                             "UTF-8",
		"t-partition-01":                   "no leading zeros",
		"t-partition-01-partition-1":       "no leading zeros",
		"t-partition-10000":                "from 0 to 9999",
		"t-partition-99999999999999999999": "from 0 to 9999",
	} {
		_, err := names.ParseTopic(name)
		require.ErrorIs(t, err, fault.InvalidName, name)
		require.ErrorContains(t, err, want)
	}
}

func TestHashIsTheCRC32OfTheFullName(t *testing.T) {
	require.Equal(t, uint32(0x2bad45f7), parse(t, "my-topic").Hash())
}

func TestParent(t *testing.T) {
	for name, want := range map[string]struct {
		local string
		index int
	}{
		"t-partition-0":                 {"t", 0},
		"t-partition-12":                {"t", 12},
		"t-partition-1-DLQ-partition-2": {"t-partition-1-DLQ", 2},
		"t7":                            {"t7", -1},
		"t-partition-":                  {"t-partition-", -1},
		"t-partition--1":                {"t-partition--1", -1},
		"t-partition-1-DLQ":             {"t-partition-1-DLQ", -1},
	} {
		parent, index := parse(t, name).Parent()
		require.Equal(t, parse(t, want.local), parent, name)
		require.Equal(t, want.index, index, name)
	}
}

func TestCheckSubscription(t *testing.T) {
	for _, name := range []string{"billing", "team/billing", "a b", longestName} {
		require.NoError(t, names.CheckSubscription(name))
	}
	for _, name := range []string{"", ".", "..", "/", "a\tb", "\xff", longestName + "x"} {
		require.ErrorIs(t, names.CheckSubscription(name), fault.InvalidName, name)
	}
}

func TestCheckClient(t *testing.T) {
	for _, name := range []string{"", "worker/1", longestName} {
		require.NoError(t, names.CheckClient(name))
	}
	for _, name := range []string{"\xff", longestName + "x"} {
		require.ErrorIs(t, names.CheckClient(name), fault.NotAllowed, name)
	}
}
