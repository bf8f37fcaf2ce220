package names

import (
	"fmt"
	"math"
)

const (
	// BundleBits is how many low bits of a ledger id hold its bundle's number.
	BundleBits = 20
	// MaxBundleNumber bounds the bundles that a cluster creates in its life.
	MaxBundleNumber = 1<<BundleBits - 1
	// MaxBundles is the most bundles that a namespace can start with.
	MaxBundles = 1024
)

// A Range is the topic hashes from Lo up to Hi. It excludes Hi unless Hi is the
// largest hash.
type Range struct{ Lo, Hi uint32 }

// Ranges divides the hashes into n equal ranges.
func Ranges(n int) []Range {
	step := (1 << 32) / uint64(n)
	ranges := make([]Range, n)
	for i := range ranges {
		ranges[i] = Range{Lo: uint32(uint64(i) * step), Hi: uint32(uint64(i+1) * step)}
	}
	ranges[n-1].Hi = math.MaxUint32
	return ranges
}

// Contains reports whether hash is in r.
func (r Range) Contains(hash uint32) bool {
	return hash >= r.Lo && (hash < r.Hi || r.Hi == math.MaxUint32)
}

// Middle returns the hash that halves r.
func (r Range) Middle() uint32 { return r.Lo + (r.Hi-r.Lo)/2 }

func (r Range) String() string { return fmt.Sprintf("0x%08x_0x%08x", r.Lo, r.Hi) }

// A Bundle is a range of one namespace's topics: the unit of ownership.
// Neither its Number nor its Namespace id is ever used again.
type Bundle struct {
	Number    uint32
	Namespace uint32
	Range     Range
}

// Overlaps reports whether b and other share a topic's place.
func (b Bundle) Overlaps(other Bundle) bool {
	return b.Namespace == other.Namespace && b.Range.Lo < other.Range.Hi && other.Range.Lo < b.Range.Hi
}

// A Key identifies one life of a topic in storage. A topic that is deleted and
// created again has a new Incarnation, and so shares nothing with the old one.
type Key struct {
	Namespace   uint32
	Hash        uint32
	Incarnation uint64
}

// A Ref is a topic that the catalog knows, and where it lives.
type Ref struct {
	Name   Topic
	Key    Key
	Bundle Bundle
}
