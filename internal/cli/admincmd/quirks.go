package admincmd

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/cli/rest"
)

// Quirks are where pulsar-admin's verbs for a policy depart from the pattern of the
// rest, under one noun. The key is a verb, or what follows its set-, get- and remove-.
type quirks map[string]func(*verb)

var (
	namespaceQuirks = quirks{
		"get-clusters":                   prints(printLines),
		"get-offload-deletion-lag":       prints(printLag),
		"get-schema-autoupdate-strategy": prints(printUpperCase),
		"set-offload-policies":           takes(offloadTuning...),
		"offload-threshold":              bothThresholds,
	}
	topicQuirks = quirks{
		"max-producers":                 alsoNamed("maxProducers"),
		"max-subscriptions-per-topic":   alsoNamed("max-subscriptions"),
		"get-deduplication":             alsoNamed("deduplication-enabled"),
		"set-offload-policies":          takes(append(deletionLag("s", "seconds"), offloadTuning...)...),
		"set-schema-validation-enforce": offByDefault,
	}
	topicPolicyQuirks = quirks{
		"set-offload-policies": takes(append(deletionLag("ms", "milliseconds"), offloadTuning...)...),
	}
)

func amend(verbs []verb, with quirks) []verb {
	for i, v := range verbs {
		_, subject, _ := strings.Cut(v.name, "-")
		for _, key := range []string{v.name, subject} {
			if quirk := with[key]; quirk != nil {
				quirk(&verbs[i])
			}
		}
	}
	return verbs
}

func prints(how func(*call, rest.Answer) error) func(*verb) { return func(v *verb) { v.print = how } }

func takes(flags ...flag) func(*verb) {
	return func(v *verb) { v.flags = slices.Concat(v.flags, flags) }
}

func alsoNamed(subject string) func(*verb) {
	return func(v *verb) {
		action, _, _ := strings.Cut(v.name, "-")
		v.aliases = []string{action + "-" + subject}
	}
}

func offByDefault(v *verb) {
	run := v.run
	v.run = func(c *call) error {
		if !c.given("enable") && !c.given("disable") {
			return c.send("POST /schemaValidationEnforced", false)
		}
		return run(c)
	}
}

func deduplicationVerbs() []verb {
	set := func(on bool) func(*call) error {
		return func(c *call) error { return c.send("POST /deduplicationEnabled", on) }
	}
	return []verb{
		{name: "enable-deduplication", short: "Do as set-deduplication --enable", args: one(topicArg), run: set(true)},
		{name: "disable-deduplication", short: "Do as set-deduplication --disable", args: one(topicArg), run: set(false)},
	}
}

var offloadTuning = []flag{
	{names: "maxBlockSize -m -mbs --maxBlockSizeInBytes", kind: byteSize, usage: "has no effect"},
	{names: "readBufferSize -rb -rbs --readBufferSizeInBytes", kind: byteSize, usage: "has no effect"},
	{names: "offloadedReadPriority -orp", kind: oneOf("bookkeeper-first", "tiered-storage-first"), usage: "has no effect"},
}

// deletionLag takes the unit of a number alone, which in pulsar-admin depends on the noun.
func deletionLag(unit, inWords string) []flag {
	withUnit := kind{name: "VALUE", parse: func(s string) (any, error) {
		if _, err := strconv.ParseUint(s, 10, 64); err == nil {
			s += unit
		}
		return s, nil
	}}
	return []flag{{
		names: "offloadDeletionLagInMillis -dl", kind: withUnit, field: "offloadAfterElapsed",
		usage: "as --offloadAfterElapsed; a number alone counts " + inWords,
	}}
}

// bothThresholds has the verbs of the threshold by size act on that by age too.
func bothThresholds(v *verb) {
	const agePath = " /offloadThresholdInSeconds"
	bySize := v.run
	if strings.HasPrefix(v.name, "get-") {
		v.run = func(c *call) error {
			var size, seconds int64
			if err := c.read("GET /offloadThreshold"+applied(c), &size); err != nil {
				return err
			}
			if err := c.read("GET"+agePath+applied(c), &seconds); err != nil {
				return err
			}
			return c.lines(fmt.Sprint("offloadThresholdInBytes: ", size), fmt.Sprint("offloadThresholdInSeconds: ", seconds))
		}
		return
	}
	if strings.HasPrefix(v.name, "set-") {
		v.flags = append(v.flags, flag{names: "time -t", kind: ageThreshold, usage: "and how long, such as 3h; by default for ever"})
	}
	v.run = func(c *call) error {
		if err := bySize(c); err != nil {
			return err
		}
		if c.cmd.Flag("time") != nil && c.given("time") {
			return c.send("POST"+agePath, c.value("time"))
		}
		return c.send("DELETE"+agePath, nil)
	}
}

func applied(c *call) string { return fmt.Sprint("?applied=", get[bool](c, "applied")) }

var ageThreshold = kind{name: age.name, parse: func(s string) (any, error) {
	if s == "-1" {
		return int64(-1), nil
	}
	return age.parse(s)
}}

// printLag rounds down to minutes, and leaves alone the -1 that means for ever.
func printLag(c *call, answer rest.Answer) error {
	ms, err := strconv.ParseInt(strings.TrimSpace(string(answer.Body)), 10, 64)
	if err == nil && ms >= 0 {
		return c.lines(fmt.Sprint(ms/time.Minute.Milliseconds(), " minute(s)"))
	}
	return printJSON(c, answer)
}

func printUpperCase(c *call, answer rest.Answer) error {
	if bytes.HasPrefix(answer.Body, []byte(`"`)) {
		answer.Body = bytes.ToUpper(answer.Body)
	}
	return printBare(c, answer)
}
