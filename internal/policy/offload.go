package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The policies that say when ledgers move to the archive. OffloadRuleIn reads them.
var (
	offloadSize = define(Row{
		Name: "offload_threshold", Help: "how much of a topic stays out of the archive", Idle: true,
		Namespace: Route{"offloadThreshold", "offload-threshold"}, Field: "offload_threshold", Unset: "-1",
		Flags: []Flag{{Name: "size", Short: "s", Help: "such as 10G; -1: any size", syntax: inBytes}},
	}, int64(-1), nil)

	offloadAge = define(Row{
		Name: "offload_age", Help: "how long a ledger stays out of the archive", Idle: true,
		Namespace: Route{"offloadThresholdInSeconds", "offload-threshold-in-seconds"}, Field: "offload_threshold_in_seconds", Unset: "-1",
		Flags: []Flag{{Name: "time", Short: "t", Help: "such as 3h; -1: for ever", syntax: seconds}},
	}, -1, func(s Seconds) error {
		if s < -1 {
			return invalid("Invalid value for offloadThresholdInSecond")
		}
		return nil
	})

	offloadLag = define(Row{
		Name: "offload_deletion_lag", Help: "how long an archived ledger keeps its local copy", Idle: true,
		Namespace: Route{"offloadDeletionLagMs", "offload-deletion-lag"}, Field: "offload_deletion_lag_ms",
		Flags: []Flag{{Name: "lag", Short: "l", Help: "such as 3h; -1: for ever", syntax: millis}},
	}, int64(-1), nil)

	// Offload overrides those three, field by field.
	Offload = define(Row{
		Name: "offload", Help: "when ledgers move to the archive", Idle: true,
		Namespace: Route{"offloadPolicies", "offload-policies"}, Topic: Route{"offloadPolicies", "offload-policies"}, Field: "offload_policies",
		Flags: []Flag{
			{Name: "driver", Short: "d", Key: "driver", Field: "managedLedgerOffloadDriver", Optional: true, Help: "the node's own, if any: aws-s3, filesystem or cluster", syntax: text},
			{Name: "region", Short: "r", Key: "region", Field: "s3ManagedLedgerOffloadRegion", Optional: true, Help: "the node's own, if any", syntax: text},
			{Name: "bucket", Short: "b", Key: "bucket", Field: "s3ManagedLedgerOffloadBucket", Optional: true, Help: "the node's own, if any", syntax: text},
			{Name: "endpoint", Short: "e", Key: "endpoint", Field: "s3ManagedLedgerOffloadServiceEndpoint", Optional: true, Help: "the node's own, if any", syntax: text},
			{Name: "offloadAfterThreshold", Key: "size", Field: "managedLedgerOffloadThresholdInBytes", Optional: true, Help: "such as 10G", syntax: inBytes},
			{Name: "offloadAfterThresholdInSeconds", Key: "age", Field: "managedLedgerOffloadThresholdInSeconds", Optional: true, Help: "such as 3h", syntax: seconds},
			{Name: "offloadAfterElapsed", Key: "deletion_lag", Field: "managedLedgerOffloadDeletionLagInMillis", Optional: true, Help: "the deletion lag, such as 3h", syntax: millis},
		},
	}, Offloading{}, nil)
)

// Offloading is Pulsar's offload policy. A node has one archive, so the policy
// can name a place only to insist on it.
type Offloading struct {
	Driver   string `json:"managedLedgerOffloadDriver,omitempty"`
	Bucket   string `json:"s3ManagedLedgerOffloadBucket,omitempty"`
	Region   string `json:"s3ManagedLedgerOffloadRegion,omitempty"`
	Endpoint string `json:"s3ManagedLedgerOffloadServiceEndpoint,omitempty"`
	// Pulsar has these three for every driver.
	AnyBucket   string `json:"managedLedgerOffloadBucket,omitempty"`
	AnyRegion   string `json:"managedLedgerOffloadRegion,omitempty"`
	AnyEndpoint string `json:"managedLedgerOffloadServiceEndpoint,omitempty"`
	// Threads is always kept to, since a topic stores one object at a time.
	Threads int      `json:"managedLedgerOffloadMaxThreads,omitempty"`
	Size    *int64   `json:"managedLedgerOffloadThresholdInBytes,omitempty"`
	OldSize *int64   `json:"managedLedgerOffloadAutoTriggerSizeThresholdBytes,omitempty"`
	Age     *Seconds `json:"managedLedgerOffloadThresholdInSeconds,omitempty"`
	Lag     *int64   `json:"managedLedgerOffloadDeletionLagInMillis,omitempty"`
}

// UnmarshalJSON passes over the sizes of other drivers' buffers, which Pulsar's
// Java client always sends. It refuses credentials, so that none is stored.
func (o *Offloading) UnmarshalJSON(data []byte) error {
	type plain Offloading
	var all struct {
		plain
		ID     string `json:"s3ManagedLedgerOffloadCredentialId"`
		Secret string `json:"s3ManagedLedgerOffloadCredentialSecret"`
		Role   string `json:"s3ManagedLedgerOffloadRole"`
	}
	if err := json.Unmarshal(data, &all); err != nil {
		return err
	}
	*o = Offloading(all.plain)
	if all.ID+all.Secret+all.Role != "" || hasUser(o.Endpoint) || hasUser(o.AnyEndpoint) {
		return invalid("credentials belong in the node's archive.s3 settings")
	}
	return nil
}

func hasUser(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && u.User != nil
}

// An ArchivePlace is where a node's archive is.
type ArchivePlace struct {
	// Kind is archive.kind, or empty if the node has no archive.
	Kind                     string
	Bucket, Region, Endpoint string
}

// Check returns why the policy cannot be followed in a place, or nil. Where there
// is no archive, nothing is offloaded under any policy.
func (o Offloading) Check(p ArchivePlace) error {
	drivers := map[string][]string{"s3": {"aws-s3", "s3"}, "dir": {"filesystem"}, "cluster": {"cluster"}}[p.Kind]
	differs := func(is string, asked ...string) bool {
		return slices.ContainsFunc(asked, func(s string) bool { return s != "" && strings.TrimSuffix(s, "/") != strings.TrimSuffix(is, "/") })
	}
	if p.Kind != "" && (o.Driver != "" && !slices.Contains(drivers, strings.ToLower(o.Driver)) ||
		differs(p.Bucket, o.Bucket, o.AnyBucket) || differs(p.Region, o.Region, o.AnyRegion) || differs(p.Endpoint, o.Endpoint, o.AnyEndpoint)) {
		return invalid("the offload policy names a place other than the archive of the nodes, whose driver is %s; leave out its driver, bucket, region and endpoint", drivers[0])
	}
	return nil
}

// An OffloadRule says when a closed ledger moves to the archive: at Age after its
// last entry, or once it and the newer ones have more than Size bytes. Its local
// copy goes Lag later. A negative value is never reached.
type OffloadRule struct {
	Age, Lag time.Duration
	Size     int64
}

// OffloadRuleIn returns the rule under a set. A policy for the age or for the size
// replaces both of the node's own.
func OffloadRuleIn(s Set, node OffloadRule) OffloadRule {
	o, rule := Offload.In(s), node
	size, age, lag := cmp.Or(o.Size, o.OldSize, given(offloadSize, s)), cmp.Or(o.Age, given(offloadAge, s)), cmp.Or(o.Lag, given(offloadLag, s))
	if size != nil || age != nil {
		rule.Size, rule.Age = *cmp.Or(size, new(int64(-1))), -1
	}
	if age != nil && *age >= 0 {
		rule.Age = age.Duration()
	}
	if lag != nil {
		rule.Lag = span(max(*lag, -1), time.Millisecond)
	}
	return rule
}

func given[T any](p Policy[T], s Set) *T {
	if value, ok := p.Lookup(s); ok {
		return &value
	}
	return nil
}

// ParseSize reads a count of bytes as the flags of policies do.
func ParseSize(text string) (int64, error) {
	value, err := inBytes.parse(text)
	n, ok := value.(int64)
	if err == nil && !ok {
		err = errors.New("want 0 or more")
	}
	return n, err
}
