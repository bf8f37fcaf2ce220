package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"time"
)

// The policies that say how long data stays.
var (
	Retention = define(Row{
		Name: "retention", Help: "how much is kept of what every subscription has acked", Idle: true,
		Namespace: Route{"retention", "retention"}, Topic: Route{"retention", "retention"}, Field: "retention_policies",
		Flags: []Flag{
			{Name: "time", Short: "t", Key: "time", Field: "retentionTimeInMinutes", Help: "such as 3h or 7d; -1: no limit", syntax: duration(time.Minute, time.Second)},
			{Name: "size", Short: "s", Key: "size", Field: "retentionSizeInMB", Help: "for each topic, such as 10G; -1: no limit", syntax: size(1 << 20)},
		},
	}, Kept{}, Kept.check)

	SizeQuota = define(quotaRow("backlog_size_quota", "destination_storage"), noQuota, Quota.check)
	AgeQuota  = define(quotaRow("backlog_age_quota", "message_age"), noQuota, Quota.check)

	MessageTTL = define(Row{
		Name: "message_ttl", Help: "how long a message waits for an ack before it expires", Idle: true,
		Namespace: Route{"messageTTL", "message-ttl"}, Topic: Route{"messageTTL", "message-ttl"}, Field: "message_ttl_in_seconds",
		Flags: []Flag{{Name: "messageTTL", Short: "t", Help: "in seconds, or such as 2h; 0: for ever", syntax: seconds}},
	}, 0, notNegative[Seconds]("Invalid value for message TTL; give seconds, or 0 for none"))

	SubscriptionExpiry = define(Row{
		Name: "subscription_expiry", Help: "how long a subscription may have no consumer before it is deleted", Idle: true,
		Namespace: Route{"subscriptionExpirationTime", "subscription-expiration-time"},
		Topic:     Route{"subscriptionExpirationTime", "subscription-expiration-time"}, Field: "subscription_expiration_time_minutes",
		Flags: []Flag{{Name: "time", Short: "t", Help: "in minutes, or such as 7d; 0: for ever", syntax: duration(time.Minute, time.Minute)}},
	}, 0, notNegative[Minutes]("Invalid value for subscription expiration time"))

	InactiveTopics = define(Row{
		Name: "inactive_topics", Help: "when a topic that no one uses is deleted", Idle: true,
		Namespace: Route{"inactiveTopicPolicies", "inactive-topic-policies"},
		Topic:     Route{"inactiveTopicPolicies", "inactive-topic-policies"}, Field: "inactive_topic_policies",
		Flags: []Flag{
			{Name: "enable-delete-while-inactive", Short: "e", Key: "delete", Field: "deleteWhileInactive", Help: "delete them", Switch: true, syntax: truth},
			{Name: "disable-delete-while-inactive", Short: "d", Key: "delete", Field: "deleteWhileInactive", Help: "keep them", Switch: true, syntax: yesOrNo(false)},
			{Name: "max-inactive-duration", Short: "t", Key: "after", Field: "maxInactiveDurationSeconds", Help: "such as 10m or 7d", syntax: seconds},
			{
				Name: "delete-mode", Short: "m", Key: "mode", Field: "inactiveTopicDeleteMode", Default: string(WhenNoSubscriptions),
				Help: string(WhenNoSubscriptions + " or " + WhenCaughtUp), syntax: text,
			},
		},
	}, Inactivity{Mode: WhenNoSubscriptions, After: 60}, Inactivity.check)
)

// maxSpan is where times stop growing, so that sums of them do not overflow.
const maxSpan = 100 * 365 * 24 * time.Hour

type (
	// Seconds are a time in the unit of Pulsar's API.
	Seconds int64
	// Minutes are a time in the unit of Pulsar's API.
	Minutes int64
)

// Duration is at most a hundred years.
func (s Seconds) Duration() time.Duration { return span(int64(s), time.Second) }

// Duration is at most a hundred years.
func (m Minutes) Duration() time.Duration { return span(int64(m), time.Minute) }

func span(n int64, unit time.Duration) time.Duration {
	return time.Duration(min(n, int64(maxSpan/unit))) * unit
}

// notNegative takes the whole reason, since Pulsar's clients compare some.
func notNegative[T ~int64](reason string) func(T) error {
	return func(n T) error {
		if n < 0 {
			return invalid("%s", reason)
		}
		return nil
	}
}

// Kept is a retention. -1 lifts a limit, and the zero Kept keeps nothing.
type Kept struct {
	Time Minutes `json:"retentionTimeInMinutes"`
	MiB  int64   `json:"retentionSizeInMB"`
}

// Bytes returns the limit of size; negative if there is none.
func (k Kept) Bytes() int64 { return min(k.MiB, math.MaxInt64>>20) << 20 }

func (k Kept) check() error {
	switch {
	case k.Time < -1 || k.MiB < -1:
		return invalid("retention: time and size must each be -1 (no limit) or more")
	case (k.Time == 0) != (k.MiB == 0):
		return invalid("retention: data goes once it passes either limit, so one limit of 0 would void the other; " +
			"use -1 to lift a limit, or 0 for both to keep nothing")
	}
	return nil
}

// An Overflow is what happens to a backlog that is past its quota.
type Overflow string

// The overflows. Under the first a client keeps its sends, and under the second fails them.
const (
	HoldProducers Overflow = "producer_request_hold"
	FailProducers Overflow = "producer_exception"
	EvictBacklog  Overflow = "consumer_backlog_eviction"
)

// A Quota limits a backlog. SizeQuota uses Size, in bytes, and AgeQuota uses Age.
// Only a limit above 0 holds.
type Quota struct {
	Size     int64    `json:"limitSize"`
	Age      Seconds  `json:"limitTime"`
	Overflow Overflow `json:"policy"`
}

var noQuota = Quota{Size: -1, Age: -1, Overflow: HoldProducers}

func quotaRow(name, variant string) Row {
	route := Route{"backlogQuota", "backlog-quota"}
	row := Row{
		Name: name, Help: "how large or how old a backlog may grow", Idle: true,
		Namespace: route, Topic: route, Field: "backlog_quota_map", Variant: variant,
		Flags: []Flag{
			{Name: "limit", Short: "l", Key: "size", Field: "limitSize", Default: "-1", Help: "for destination_storage, such as 2G", syntax: inBytes},
			{Name: "limitTime", Key: "age", Field: "limitTime", Default: "-1", Help: "for message_age: in seconds, or such as 10h", syntax: seconds},
			{
				Name: "policy", Short: "p", Key: "policy", Field: "policy", syntax: text,
				Help: string(HoldProducers + ", " + FailProducers + " or " + EvictBacklog),
			},
		},
	}
	// A quota without the limit that it goes by would be none.
	if variant == "message_age" {
		row.Flags[1].Default, row.Flags[0].Key = "", ""
	} else {
		row.Flags[0].Default, row.Flags[1].Key = "", ""
	}
	return row
}

// UnmarshalJSON also takes what old clients send: "limit" for the size, and
// numbers in quotes.
func (q *Quota) UnmarshalJSON(data []byte) error {
	var given struct {
		Limit, LimitSize, LimitTime json.Number
		Policy                      Overflow
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return err
	}
	size, sizeErr := cmp.Or(given.LimitSize, given.Limit, "-1").Int64()
	age, ageErr := cmp.Or(given.LimitTime, "-1").Int64()
	*q = Quota{Size: size, Age: Seconds(age), Overflow: given.Policy}
	return cmp.Or(sizeErr, ageErr)
}

func (q Quota) check() error {
	if q.Size < -1 || q.Age < -1 {
		return invalid("backlog quota: a limit must be above 0, or -1 for none")
	}
	return oneOf("backlog quota policy", q.Overflow, HoldProducers, FailProducers, EvictBacklog)
}

func oneOf[T ~string](what string, given T, allowed ...T) error {
	if !slices.Contains(allowed, given) {
		return invalid("%s %.40q: use one of %v", what, given, allowed)
	}
	return nil
}

// A DeleteMode says which topics without clients count as inactive.
type DeleteMode string

// The delete modes.
const (
	WhenNoSubscriptions DeleteMode = "delete_when_no_subscriptions"
	WhenCaughtUp        DeleteMode = "delete_when_subscriptions_caught_up"
)

// Inactivity says when a topic that no one uses is deleted.
type Inactivity struct {
	Mode   DeleteMode `json:"inactiveTopicDeleteMode"`
	After  Seconds    `json:"maxInactiveDurationSeconds"`
	Delete bool       `json:"deleteWhileInactive"`
}

func (i Inactivity) check() error {
	switch {
	case !i.Delete && i.Mode == "":
		return nil
	case i.Delete && i.After < 1:
		return invalid("inactive topics: give a duration of at least 1 second")
	}
	return oneOf("delete mode", i.Mode, WhenNoSubscriptions, WhenCaughtUp)
}
