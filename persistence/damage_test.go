package persistence

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
)

const journalPath = "/var/data/journal"

// Every other value is large enough for a blob file.
func numbered(i int) (key, value []byte) {
	return fmt.Appendf(nil, "key %04d", i), filled(20+i%2*700, byte(i))
}

func writeNumbered(t require.TestingT, s *Store, from, end int) {
	for i := from; i < end; i++ {
		k, value := numbered(i)
		require.NoError(t, s.db.Set(k, value, pebble.Sync))
	}
}

// countNumbered fails the test at a wrong value or a hole.
func countNumbered(t require.TestingT, s *Store) (count int, err error) {
	err = s.scan(nil, nil, func(k, value []byte) error {
		wantKey, want := numbered(count)
		require.Equal(t, string(wantKey), string(k), "there is a hole")
		require.True(t, bytes.Equal(want, value), "%s has a wrong value", k)
		count++
		return nil
	})
	return count, err
}

func mustOpen(t require.TestingT, opts Options) *Store {
	s, err := Open(opts)
	require.NoError(t, err)
	return s
}

// files holds the contents of a data directory by path.
type files map[string][]byte

func filesOf(t require.TestingT, disk vfs.FS, dir string) files {
	all := files{}
	names, err := disk.List(dir)
	require.NoError(t, err)
	for _, name := range names {
		info, err := disk.Stat(path.Join(dir, name))
		require.NoError(t, err)
		if info.IsDir() {
			maps.Copy(all, filesOf(t, disk, path.Join(dir, name)))
		} else if name != lockFile {
			all[path.Join(dir, name)] = readFile(t, disk, path.Join(dir, name))
		}
	}
	return all
}

func (f files) disk(t require.TestingT) vfs.FS {
	disk := vfs.NewMem()
	for name, data := range f {
		require.NoError(t, disk.MkdirAll(path.Dir(name), 0o700))
		file, err := disk.Create(name, vfs.WriteCategoryUnspecified)
		require.NoError(t, err)
		_, err = file.Write(bytes.Clone(data))
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	return disk
}

// newest returns the last path that holds part.
func (f files) newest(part string) string {
	return slices.Max(slices.DeleteFunc(slices.Collect(maps.Keys(f)), func(name string) bool { return !strings.Contains(name, part) }))
}

func (f files) with(name string, data []byte) files {
	changed := maps.Clone(f)
	if changed[name] = data; data == nil {
		delete(changed, name)
	}
	return changed
}

func flipped(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1 << (at % 8)
	return data
}

// harms are the ways to damage a file: at its ends, and at offsets spread over what it holds.
func harms(data []byte) map[string][]byte {
	all := map[string][]byte{"missing": nil}
	used := len(bytes.TrimRight(data, "\x00"))
	offsets := []int{used - 1, used - 12, used - 30, len(data) - 1}
	for i := range 12 {
		offsets = append(offsets, i*used/12)
	}
	for _, at := range offsets {
		if at >= 0 && at < len(data) {
			all[fmt.Sprint("flipped at ", at)], all[fmt.Sprint("cut at ", at)] = flipped(data, at), data[:at:at]
		}
	}
	return all
}

// The images hold imageWrites values, in tables, blob files and logs. Those from
// imageSaved on came after the crashed store last saved its checksums.
const imageSaved, imageWrites = 55, 60

// images returns a store that was closed, and the same as a power cut left it during a flush.
func images(t *testing.T) (closed, crashed files) {
	disk, hold := vfs.NewCrashableMem(), make(chan struct{}, 1)
	s := mustOpen(t, options(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && isTable(op.Path) {
			hold <- struct{}{}
			<-hold
		}
		return nil
	}))))
	require.NoError(t, s.SetMembership("id", "cluster"))
	writeNumbered(t, s, 0, 30)
	require.NoError(t, s.db.Flush())
	writeNumbered(t, s, 30, 45)
	hold <- struct{}{}
	flushed, err := s.db.AsyncFlush()
	require.NoError(t, err)
	writeNumbered(t, s, 45, imageSaved)
	require.NoError(t, s.logs.save())
	writeNumbered(t, s, imageSaved, imageWrites)
	crashed = filesOf(t, disk.CrashClone(vfs.CrashCloneCfg{}), "/var/data")
	<-hold
	<-flushed
	require.NoError(t, s.Close())
	return filesOf(t, disk, "/var/data"), crashed
}

func TestDamageToAnyFileIsNoticedOrHarmless(t *testing.T) {
	closed, crashed := images(t)
	for name, tt := range map[string]struct {
		image files
		least int
	}{"closed": {closed, imageWrites}, "crashed": {crashed, imageSaved}} {
		for _, kind := range []string{identityFile, checksumsFile, "/MANIFEST", "OPTIONS", "marker", ".log", tableSuffix, blobSuffix} {
			require.NotEmpty(t, tt.image.newest(kind))
		}
		for file, data := range tt.image {
			t.Run(name+"/"+path.Base(file), func(t *testing.T) {
				for harm, damaged := range harms(data) {
					checkDamaged(t, tt.image.with(file, damaged), file, harm, tt.least)
				}
			})
		}
	}
}

func checkDamaged(t *testing.T, image files, file, harm string, least int) {
	disk := image.disk(t)
	s, err := Open(options(disk))
	if err != nil {
		named, _, _ := strings.Cut(path.Base(file), ".0") // A marker's number is not known.
		if named != identityFile {
			require.ErrorContains(t, err, named, harm)
			require.ErrorAs(t, err, new(*DamageError), harm)
		}
		require.True(t, maps.EqualFunc(image, filesOf(t, disk, "/var/data"), bytes.Equal), "%s: a refusal has changed a file", harm)
		return
	}
	defer func() { require.NoError(t, s.Close()) }()
	id, cluster := s.Membership()
	require.Equal(t, []string{"a", "id", "cluster"}, []string{s.Node(), id, cluster}, harm)
	count, err := countNumbered(t, s)
	if err == nil {
		require.GreaterOrEqual(t, count, least, harm)
		_ = s.Scrub(t.Context()) // Damage has the answer.
	}
	if isTable(file) {
		require.NotNil(t, s.Damage(), harm)
		require.Equal(t, file, s.Damage().File, harm)
		if err != nil {
			require.Regexp(t, "^"+file+" is damaged: [^\n]+$", err.Error(), harm)
		}
	} else {
		require.NoError(t, err, harm)
		require.Nil(t, s.Damage(), harm)
	}
}

func TestDamageBeneathARunningStoreFailsReadsAndIsNamed(t *testing.T) {
	image, _ := images(t)
	for _, kind := range []string{tableSuffix, blobSuffix} {
		file := image.newest(kind)
		for harm, damaged := range harms(image[file]) {
			disk := image.disk(t)
			s := mustOpen(t, options(disk))
			replace(t, disk, file, damaged)

			// Pebble may have the old file open already.
			count, err := countNumbered(t, s)
			require.True(t, err != nil && s.Damage() != nil || err == nil && count == imageWrites, "%s %s: %v", file, harm, err)
			require.Equal(t, file, s.Scrub(t.Context()).File, harm)
			require.NoError(t, s.Close())
		}
	}
}

func replace(t require.TestingT, disk vfs.FS, name string, data []byte) {
	if data == nil {
		require.NoError(t, disk.Remove(name))
		return
	}
	require.NoError(t, vfs.CopyAcrossFS(files{name: data}.disk(t), name, disk, name+".new"))
	require.NoError(t, disk.Rename(name+".new", name))
}

func TestAcceptedDamageOpensOnce(t *testing.T) {
	image, _ := images(t)
	list := path.Join(journalPath, checksumsFile)
	disk := image.with(list, nil).with("/var/data/"+acceptFile, []byte{}).disk(t)

	for range 2 {
		s := mustOpen(t, options(disk))
		count, err := countNumbered(t, s)
		require.NoError(t, err)
		require.Equal(t, imageWrites, count)
		require.NoError(t, s.Close())
	}
	replace(t, disk, list, nil)
	requireRefused(t, options(disk), "CHECKSUMS is damaged: it is missing")
}

func TestAcceptedDamageIsUsedUpByAStartThatFails(t *testing.T) {
	image, _ := images(t)
	table := image.newest(tableSuffix)
	disk := image.with(path.Join(journalPath, checksumsFile), nil).with(table, nil).with("/var/data/"+acceptFile, []byte{}).disk(t)
	requireRefused(t, options(disk), table+" is damaged: it is missing")

	replace(t, disk, table, image[table])
	requireRefused(t, options(disk), "CHECKSUMS is damaged: it is missing.*the last resort$")
}

func TestTheLastResortIsNotOfferedForATable(t *testing.T) {
	image, _ := images(t)
	requireRefused(t, options(image.with(image.newest(tableSuffix), nil).disk(t)), "restore a backup into an empty directory$")
}
