package stored

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/internal/records"
	"github.com/geminga-mq/geminga/persistence"
)

// fleeting are the kinds that no client can make a node keep, and why.
var fleeting = map[string]string{
	"record Arrival":            "a shard stores it as a Queued",
	"record TopicEvent.deleted": "its topic is erased within the same request",
	"compaction row t":          "the run that writes it removes it",
}

// onlyInClusters are the kinds that a single node does not store.
var onlyInClusters = []string{
	fmt.Sprint("space ", spaceCopies), "record CopyMark", "record Keeper", "record Log", "record LogRecord", "record Member", "a copy behind its log",
}

func TestThisFormatsFixturesHoldEveryKindOfState(t *testing.T) {
	format := filepath.Join("testdata", fmt.Sprint("format", persistence.Format))
	require.DirExists(t, format, "run `make fixtures`")
	requireEveryKind(t, filepath.Join(format, nodeFixture), filepath.Join(format, clusterFixture))
}

func requireEveryKind(t *testing.T, node, cluster string) {
	const advice = "%s lacks these; tell a story that stores them, in a new format (docs/storage-format.md)"
	kinds := storedKinds(t)
	for kind := range fleeting {
		require.Contains(t, kinds, kind)
	}
	lacking := func(c census) []string {
		return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return c[kind] || fleeting[kind] != "" })
	}
	assert.ElementsMatch(t, onlyInClusters, lacking(takeCensus(t, unpack(t, node), "n1")), advice, node)
	assert.Empty(t, lacking(takeCensus(t, unpack(t, cluster), "n1", "n2", "n3")), advice, cluster)
}

// storedKinds derives from the code what it can store.
func storedKinds(t *testing.T) []string {
	kinds := []string{"file .sst", "file .blob", "writes only in Pebble's log", "a copy behind its log"}
	for name, value := range constants(t, "persistence") {
		switch {
		case strings.HasPrefix(name, "space") && name != "spaceEnd":
			kinds = append(kinds, fmt.Sprint("space ", value))
		case strings.HasPrefix(name, "tag"):
			kinds = append(kinds, fmt.Sprint("stream tag ", value))
		}
	}
	for name, value := range constants(t, "internal/shards") {
		if strings.HasPrefix(name, "table") {
			kinds = append(kinds, fmt.Sprint("shard row ", value))
		}
	}
	for name, value := range constants(t, "internal/compaction") {
		if strings.HasPrefix(name, "kind") {
			kinds = append(kinds, fmt.Sprintf("compaction row %c", value))
		}
	}
	for _, row := range policy.Rows() {
		kinds = append(kinds, "policy "+row.Name)
	}
	protoregistry.GlobalFiles.RangeFilesByPackage("geminga.records", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Messages().Len() {
			m := file.Messages().Get(i)
			kinds = append(kinds, recordKind(m))
			for j := range m.Fields().Len() {
				if f := m.Fields().Get(j); f.ContainingOneof() != nil && !f.ContainingOneof().IsSynthetic() {
					kinds = append(kinds, recordKind(f))
				}
			}
		}
		return true
	})
	// These show that the constants are still found under the names above.
	require.Subset(t, kinds, []string{"space 1", "stream tag 1", "shard row 1", "compaction row v"})
	slices.Sort(kinds)
	return kinds
}

func recordKind(d protoreflect.Descriptor) string {
	return "record " + strings.TrimPrefix(string(d.FullName()), "geminga.records.")
}

// constants returns a package's integer constants, exported or not.
func constants(t *testing.T, dir string) map[string]int64 {
	paths, err := filepath.Glob(filepath.Join("..", "..", dir, "*.go"))
	require.NoError(t, err)
	set := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(set, path, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			files = append(files, file)
		}
	}
	// What needs an import fails, and these constants need none.
	p, _ := (&types.Config{IgnoreFuncBodies: true, Error: func(error) {}}).Check(dir, set, files, nil)
	values := map[string]int64{}
	for _, name := range p.Scope().Names() {
		if c, ok := p.Scope().Lookup(name).(*types.Const); ok && c.Val().Kind() == constant.Int {
			values[name], _ = constant.Int64Val(c.Val())
		}
	}
	return values
}

// A census is the kinds of state that some data directories hold.
type census map[string]bool

func takeCensus(t *testing.T, dir string, nodes ...string) census {
	c, applied := census{}, map[uint32][]uint64{}
	for _, node := range nodes {
		for bundle, sequence := range c.countJournal(t, dataDir(dir, node)) {
			applied[bundle] = append(applied[bundle], sequence)
		}
		c.countFiles(t, dataDir(dir, node))
		c.countUnflushed(t, dataDir(dir, node))
	}
	c["a copy behind its log"] = slices.ContainsFunc(slices.Collect(maps.Values(applied)), func(sequences []uint64) bool {
		return slices.Max(sequences)-slices.Min(sequences) > 10
	})
	return c
}

// countJournal returns how far each of the node's copies has got.
func (c census) countJournal(t *testing.T, dataDir string) (applied map[uint32]uint64) {
	db := openJournal(t, dataDir, true)
	defer db.Close()
	for _, r := range readStreams(t, db) {
		c.countRecord(t, r.message)
	}
	applied = map[uint32]uint64{}
	scan(t, db, func(key, value []byte) {
		c[fmt.Sprint("space ", key[0])] = true
		switch key[0] {
		case spaceState:
			c[fmt.Sprint("stream tag ", key[tagAt])] = true
		case spaceRows:
			c.countRow(t, key[topicEnd:], value)
		case spaceCopies:
			var mark records.CopyMark
			c.decode(t, value, &mark)
			applied[mark.Bundle.GetNumber()] = mark.Sequence
		}
	})
	return applied
}

// countUnflushed removes Pebble's logs, to see whether that loses keys.
func (c census) countUnflushed(t *testing.T, dataDir string) {
	countKeys := func() (n int) {
		db := openJournal(t, dataDir, true)
		defer db.Close()
		scan(t, db, func(_, _ []byte) { n++ })
		return n
	}
	before := countKeys()
	logs, err := filepath.Glob(filepath.Join(dataDir, "journal", "*.log"))
	require.NoError(t, err)
	for _, path := range logs {
		require.NoError(t, os.Remove(path))
	}
	if countKeys() < before {
		c["writes only in Pebble's log"] = true
	}
}

func (c census) countRow(t *testing.T, key, value []byte) {
	if key[0] != 'c' {
		if c[fmt.Sprint("shard row ", key[0])] = true; key[0] == 1 {
			c.decode(t, value, new(records.KeyRecord))
		}
		return
	}
	switch c[fmt.Sprintf("compaction row %c", key[1])] = true; {
	case key[1] == 'k' || key[1] == 'c':
		c.decode(t, value, new(records.KeptMessage))
	case key[1] == 'v' && key[len(key)-1] == 0:
		c.decode(t, value, new(records.KeptEntry))
	}
}

func (c census) countFiles(t *testing.T, dataDir string) {
	require.NoError(t, filepath.WalkDir(dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		c["file "+filepath.Ext(path)] = true
		if filepath.Ext(path) != ".blk" {
			return nil
		}
		block, err := os.ReadFile(path)
		c.countLogRecords(t, block)
		return err
	}))
}

// countLogRecords knows a record in one of JetStream's files by its header's checksum.
func (c census) countLogRecords(t *testing.T, block []byte) {
	const prefix, maxHeader = 9, 4 << 10
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	for rest := block; len(rest) > prefix; rest = rest[1:] {
		if rest[0] != persistence.RecordFormat {
			continue
		}
		size, sum := int(binary.BigEndian.Uint32(rest[1:])), binary.BigEndian.Uint32(rest[5:])
		if 0 < size && size <= min(maxHeader, len(rest)-prefix) && crc32.Checksum(rest[prefix:][:size], castagnoli) == sum {
			c.decode(t, rest[prefix:][:size], new(records.LogRecord))
		}
	}
}

func (c census) decode(t *testing.T, data []byte, into proto.Message) {
	require.NoError(t, proto.Unmarshal(data, into))
	c.countRecord(t, into)
}

func (c census) countRecord(t *testing.T, record proto.Message) {
	walk(record.ProtoReflect(), func(m proto.Message) {
		fields := m.ProtoReflect()
		require.Empty(t, fields.GetUnknown(), "this build does not know a stored field of %s", fields.Descriptor().Name())
		c[recordKind(fields.Descriptor())] = true
		fields.Range(func(f protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
			c[recordKind(f)] = true
			return true
		})
		if set, ok := m.(*records.Policies); ok {
			for key := range set.Values {
				name, _, _ := strings.Cut(key, "/") // A subscription's name may follow.
				c["policy "+name] = true
			}
		}
	})
}
