package names

import (
	"hash/crc32"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/geminga-mq/geminga/internal/fault"
)

const (
	// MaxName is the longest name of a topic (without its namespace and
	// partition suffix), subscription, producer or consumer, in bytes.
	MaxName = 1024
	// MaxPartitions is the most partitions that a topic can have.
	MaxPartitions = 10_000

	partitionMark = "-partition-"
)

// A Domain says whether a topic stores its messages.
type Domain string

// The domains.
const (
	Persistent    Domain = "persistent"
	NonPersistent Domain = "non-persistent"
)

// Domains lists them all.
var Domains = []Domain{Persistent, NonPersistent}

// A Topic is the name domain://tenant/namespace/local.
type Topic struct {
	Domain    Domain
	Namespace Namespace
	Local     string
}

// ParseTopic parses a full name, "tenant/namespace/topic" or "topic".
func ParseTopic(s string) (Topic, error) {
	domain, rest, full := strings.Cut(s, "://")
	if !full {
		if !strings.Contains(s, "/") {
			return NewTopic(Persistent, Default, s)
		}
		domain, rest = string(Persistent), s
	}
	parts := strings.SplitN(rest, "/", 3)
	if len(parts) != 3 {
		return Topic{}, fault.New(fault.InvalidName,
			"topic %.80q: write it as topic, tenant/namespace/topic or persistent://tenant/namespace/topic", s)
	}
	ns, err := NewNamespace(parts[0], parts[1])
	if err != nil {
		return Topic{}, err
	}
	return NewTopic(Domain(domain), ns, parts[2])
}

// NewTopic checks the parts of a topic's name.
func NewTopic(domain Domain, ns Namespace, local string) (Topic, error) {
	if domain != Persistent && domain != NonPersistent {
		return Topic{}, fault.New(fault.InvalidName, "topic domain %.80q: use %s or %s", domain, Persistent, NonPersistent)
	}
	if strings.Contains(local, "/") {
		return Topic{}, fault.New(fault.InvalidName, "topic %.80q: a topic's own name cannot hold a slash", local)
	}
	base, digits := cutPartition(local)
	if digits != "" {
		// Clients read t-partition-01 as partition 1, which has another name.
		if n, err := strconv.Atoi(digits); err != nil || n >= MaxPartitions || strconv.Itoa(n) != digits {
			return Topic{}, fault.New(fault.InvalidName,
				"topic %.80q: number a partition from 0 to %d, with no leading zeros", local, MaxPartitions-1)
		}
	}
	if err := checkName("topic", base); err != nil {
		return Topic{}, err
	}
	if digits != "" {
		// Parent must return a valid name, and base can end like a partition too.
		if _, err := NewTopic(domain, ns, base); err != nil {
			return Topic{}, err
		}
	}
	return Topic{Domain: domain, Namespace: ns, Local: local}, nil
}

func (t Topic) String() string {
	return string(t.Domain) + "://" + t.Namespace.Tenant + "/" + t.Namespace.Local + "/" + t.Local
}

// Hash places the topic in a bundle, as Pulsar does.
func (t Topic) Hash() uint32 { return crc32.ChecksumIEEE([]byte(t.String())) }

// Partition returns the name of t's partition i.
func (t Topic) Partition(i int) Topic {
	t.Local += partitionMark + strconv.Itoa(i)
	return t
}

// Parent returns the partitioned topic that t is a partition of, and t's index.
// For any other name it returns t and -1.
func (t Topic) Parent() (Topic, int) {
	base, digits := cutPartition(t.Local)
	index, err := strconv.Atoi(digits)
	if err != nil {
		return t, -1
	}
	t.Local = base
	return t, index
}

// cutPartition splits off a partition suffix. Without one, digits is empty.
func cutPartition(local string) (base, digits string) {
	head := strings.TrimRight(local, "0123456789")
	if base, ok := strings.CutSuffix(head, partitionMark); ok && head != local {
		return base, local[len(head):]
	}
	return local, ""
}

// OwnSubscription reports whether the node consumes a subscription itself.
func OwnSubscription(name string) bool {
	_, feeds := Feeds(name)
	_, replicates := ReplicatorOf(name)
	return feeds || replicates
}

// CheckSubscription checks a subscription's name.
func CheckSubscription(name string) error {
	if _, kept := ReplicatorOf(name); kept {
		return fault.New(fault.NotAllowed,
			"subscription %.80q: names like it are kept for replicators; use another, or to drop a cluster's backlog, change the replication clusters", name)
	}
	return checkName("subscription", name)
}

// CheckClient checks the name of a producer or consumer, which may be empty.
func CheckClient(name string) error {
	if len(name) > MaxName || !utf8.ValidString(name) {
		return fault.New(fault.NotAllowed, "client name %.80q: use at most %d bytes of UTF-8", name, MaxName)
	}
	return nil
}

func checkName(what, name string) error {
	if name == "" || len(name) > MaxName || isDots(name) || name == "/" ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.New(fault.InvalidName,
			`%s %.80q: use 1 to %d bytes of UTF-8 with no control characters, other than ".", ".." and "/"`, what, name, MaxName)
	}
	return nil
}
