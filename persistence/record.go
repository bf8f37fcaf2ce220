package persistence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// RecordFormat is the version of the records that this release writes and reads.
const RecordFormat = 1

// recordPrefix is a record's version, its header's size and its header's CRC32C.
// The header follows, and then the frame, which has a checksum of its own.
const recordPrefix = 1 + 4 + 4

// ErrBroken means that a copy can no longer follow its log: a record that it
// needs is gone, damaged or not of its chain.
var ErrBroken = errors.New("the copy cannot follow its log")

// A Keeper is a node that applies a bundle's log.
type Keeper struct {
	Node string
	// Since is the sequence of the record that listed it.
	Since uint64
	// Ready keepers have a durable copy, and may claim the bundle.
	Ready bool
}

// A Record is one step of a bundle's log. Usually one field is set.
type Record struct {
	Frame Frame
	// Claim makes a node the owner. Heir ends that, and names who is to claim.
	Claim, Heir string
	Keepers     []Keeper
	// Seal ends the log, and puts these bundles in its bundle's place.
	Seal []names.Bundle
	// Catalog is the version of the catalog that the writer has.
	Catalog uint64
}

// A Mark is the state of a bundle's log at the last record that a copy holds.
type Mark struct {
	Bundle   names.Bundle
	Sequence uint64
	// Epoch is the sequence of the last claim.
	Epoch       uint64
	Owner, Heir string
	Keepers     []Keeper
	// Catalog is the newest version of the catalog that any owner has had.
	Catalog uint64
	// Children are set once the log is sealed.
	Children []names.Bundle
	last     uint64
}

// Keeper finds a node among the keepers.
func (m Mark) Keeper(node string) (Keeper, bool) { return FindKeeper(m.Keepers, node) }

// FindKeeper finds a node in a list of keepers.
func FindKeeper(keepers []Keeper, node string) (Keeper, bool) {
	if i := slices.IndexFunc(keepers, func(k Keeper) bool { return k.Node == node }); i >= 0 {
		return keepers[i], true
	}
	return Keeper{}, false
}

// after returns the mark that follows m once r is applied.
func (m Mark) after(r *records.LogRecord) (Mark, error) {
	if r.Follows != m.last {
		return m, fmt.Errorf("%w: record %d follows %x, and the one before it is %x", ErrBroken, m.Sequence+1, r.Follows, m.last)
	}
	m.Sequence, m.last, m.Catalog = m.Sequence+1, r.Id, max(m.Catalog, r.Catalog)
	switch {
	case r.Claim != "":
		m.Owner, m.Heir, m.Epoch = r.Claim, "", m.Sequence
	case r.Heir != "":
		m.Owner, m.Heir = "", r.Heir
	}
	if len(r.Keepers) > 0 {
		m.Keepers = keepersOf(r.Keepers)
	}
	for _, child := range r.Seal {
		m.Children = append(m.Children, child.In(m.Bundle.Namespace))
	}
	return m, nil
}

// child returns the first mark of a bundle that m's seal has created.
func (m Mark) child(b names.Bundle) Mark {
	child := Mark{Bundle: b, Heir: m.Owner, Catalog: m.Catalog}
	for _, k := range m.Keepers {
		child.Keepers = append(child.Keepers, Keeper{Node: k.Node, Ready: k.Ready})
	}
	return child
}

func (m Mark) encode() []byte {
	return records.Encode(&records.CopyMark{
		Namespace: m.Bundle.Namespace, Bundle: records.BundleOf(m.Bundle), Sequence: m.Sequence, Last: m.last,
		Epoch: m.Epoch, Owner: m.Owner, Heir: m.Heir, Keepers: keeperRecords(m.Keepers), Catalog: m.Catalog,
	})
}

func decodeCopyMark(data []byte) (m Mark, partial bool, err error) {
	var r records.CopyMark
	if err := r.UnmarshalVT(data); err != nil {
		return m, false, fmt.Errorf("a copy's mark is damaged: %w", err)
	}
	return Mark{
		Bundle: r.Bundle.In(r.Namespace), Sequence: r.Sequence, last: r.Last,
		Epoch: r.Epoch, Owner: r.Owner, Heir: r.Heir, Keepers: keepersOf(r.Keepers), Catalog: r.Catalog,
	}, r.Partial, nil
}

func keeperRecords(keepers []Keeper) (list []*records.Keeper) {
	for _, k := range keepers {
		list = append(list, &records.Keeper{Node: k.Node, Since: k.Since, Ready: k.Ready})
	}
	return list
}

func keepersOf(list []*records.Keeper) (keepers []Keeper) {
	for _, k := range list {
		keepers = append(keepers, Keeper{Node: k.Node, Since: k.Since, Ready: k.Ready})
	}
	return keepers
}

func (r Record) encode(id, follows uint64) []byte {
	header := &records.LogRecord{Id: id, Follows: follows, Catalog: r.Catalog, Claim: r.Claim, Heir: r.Heir, Keepers: keeperRecords(r.Keepers)}
	for _, child := range r.Seal {
		header.Seal = append(header.Seal, records.BundleOf(child))
	}
	encoded := records.Encode(header)
	data := make(key, 0, recordPrefix+len(encoded)+len(r.Frame))
	data = data.byte(RecordFormat).uint32(uint32(len(encoded))).uint32(crc32.Checksum(encoded, castagnoli))
	return append(append(data, encoded...), r.Frame...)
}

func decodeRecord(data []byte) (*records.LogRecord, Frame, error) {
	if len(data) < recordPrefix || data[0] != RecordFormat {
		return nil, nil, fmt.Errorf("%w: a record is not of format %d", ErrBroken, RecordFormat)
	}
	size, sum, rest := uint64(binary.BigEndian.Uint32(data[1:])), binary.BigEndian.Uint32(data[5:]), data[recordPrefix:]
	var header records.LogRecord
	if size > uint64(len(rest)) || crc32.Checksum(rest[:size], castagnoli) != sum || header.UnmarshalVT(rest[:size]) != nil {
		return nil, nil, fmt.Errorf("%w: a record's header is damaged", ErrBroken)
	}
	return &header, rest[size:], nil
}
