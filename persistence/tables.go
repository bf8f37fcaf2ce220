package persistence

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/blob"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	tableSuffix = ".sst"
	blobSuffix  = ".blob"

	rewriteCategory vfs.DiskWriteCategory = "pebble-blob-file-rewrite"
)

func isBlob(name string) bool  { return strings.HasSuffix(name, blobSuffix) }
func isTable(name string) bool { return isBlob(name) || strings.HasSuffix(name, tableSuffix) }

// watchedTables raises the alarm when a read of a table, or of a blob file of
// large values, meets damage. It also knows which of them are finished.
//
// Pebble reports a wrong checksum in a table, but not a file that is cut short. For
// a blob file it tells only the reader, or else panics: at a missing file, a damaged
// footer, or any failed read while it rewrites one. So it never gets to see those.
type watchedTables struct {
	vfs.FS
	alarm   *alarm
	options sstable.ReaderOptions

	// rewriting holds the paths of the blob files that Pebble is rewriting.
	rewriting sync.Map

	mu       sync.Mutex
	finished map[string]bool // by path
}

func (w *watchedTables) Unwrap() vfs.FS { return w.FS }

func (w *watchedTables) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.finished))
}

func (w *watchedTables) has(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.finished[path]
}

func (w *watchedTables) add(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished[path] = true
}

func (w *watchedTables) Remove(path string) error {
	w.mu.Lock()
	delete(w.finished, path)
	w.mu.Unlock()
	return w.FS.Remove(path)
}

func (w *watchedTables) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == rewriteCategory { // This is a rewrite's first step, and the last at which it may fail.
		for input := range w.rewriting.Range {
			if err := w.verify(input.(string), func(int) error { return nil }); err != nil {
				return nil, w.alarm.judge(input.(string), err)
			}
		}
	}
	file, err := w.FS.Create(path, category)
	if err != nil || !isTable(path) {
		return file, err
	}
	return newTable{file, w, path}, nil
}

type newTable struct {
	vfs.File
	tables *watchedTables
	path   string
}

// Close tells a finished file by its footer from one that a compaction has given up.
func (t newTable) Close() error {
	err := t.File.Close()
	if err == nil && t.tables.inspect(t.path, func(objstorage.Readable, layout) error { return nil }) == nil {
		t.tables.add(t.path)
	}
	return err
}

func (w *watchedTables) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := w.FS.Open(path, opts...)
	if !isTable(path) {
		return file, err
	}
	if err != nil {
		return nil, w.alarm.judge(path, err)
	}
	info, err := file.Stat()
	if err == nil && isBlob(path) {
		err = w.inspect(path, func(objstorage.Readable, layout) error { return nil })
	}
	if err != nil {
		return nil, errors.Join(w.alarm.judge(path, err), file.Close())
	}
	return watchedTable{file, w.alarm, path, info.Size()}, nil
}

type watchedTable struct {
	vfs.File
	alarm *alarm
	path  string
	size  int64
}

// ReadAt relies on Pebble to read a blob file's footer, or one block, at a time.
func (t watchedTable) ReadAt(data []byte, offset int64) (int, error) {
	n, err := t.File.ReadAt(data, offset)
	if err == nil && isBlob(t.path) && offset+int64(n) < t.size {
		err = checkBlock(data)
	}
	return n, t.alarm.judge(t.path, err)
}

// checkBlock takes a block with its trailer, which is a byte and a checksum.
func checkBlock(data []byte) error {
	end, summer := len(data)-block.TrailerLen, block.Checksummer{Type: block.ChecksumTypeCRC32c}
	if end < 0 || summer.Checksum(data[:end], data[end]) != binary.LittleEndian.Uint32(data[len(data)-crc32.Size:]) {
		return errMismatch
	}
	return nil
}

// verify reads all of a table or a blob file, and calls pace after each block.
func (w *watchedTables) verify(path string, pace func(bytes int) error) error {
	return w.inspect(path, func(file objstorage.Readable, layout layout) error {
		var buffer []byte
		blocks, err := layout()
		for _, b := range slices.DeleteFunc(blocks, func(b block.Handle) bool { return b.Length == 0 }) {
			size := int(b.Length) + block.TrailerLen
			buffer = slices.Grow(buffer[:0], size)[:size]
			if err := cmp.Or(file.ReadAt(context.Background(), buffer, int64(b.Offset)), checkBlock(buffer), pace(size)); err != nil {
				return err
			}
		}
		return err
	})
}

// A layout reads where a file's blocks are. Some may have no length, and are none.
type layout func() ([]block.Handle, error)

// inspect opens a table or a blob file past Pebble's caches, and checks its footer.
func (w *watchedTables) inspect(path string, use func(objstorage.Readable, layout) error) error {
	file, err := w.FS.Open(path)
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if isBlob(path) {
		reader, err := blob.NewFileReader(context.Background(), readable, blob.FileReaderOptions{ReaderOptions: w.options.ReaderOptions})
		if err != nil {
			return errors.Join(err, readable.Close())
		}
		defer reader.Close()
		return use(readable, func() ([]block.Handle, error) { return blobBlocks(reader) })
	}
	reader, err := sstable.NewReader(context.Background(), readable, w.options)
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	defer reader.Close()
	return use(readable, func() ([]block.Handle, error) { return tableBlocks(reader) })
}

func tableBlocks(reader *sstable.Reader) ([]block.Handle, error) {
	l, err := reader.Layout()
	if err != nil {
		return nil, err
	}
	var blocks []block.Handle
	for _, data := range l.Data {
		blocks = append(blocks, data.Handle)
	}
	for _, filter := range l.Filter {
		blocks = append(blocks, filter.Handle)
	}
	return slices.Concat(blocks, l.Index, l.ValueBlock,
		[]block.Handle{l.TopIndex, l.RangeDel, l.RangeKey, l.ValueIndex, l.Properties, l.MetaIndex, l.BlobReferenceIndex}), nil
}

// blobBlocks decodes the index, for which Pebble exports nothing. After a header
// of four bytes, its second column holds where each block begins and the last ends.
func blobBlocks(reader *blob.FileReader) ([]block.Handle, error) {
	const headerSize, offsetsColumn = 4, 1
	index, err := reader.ReadIndexBlock(context.Background(), block.NoReadEnv, nil)
	if err != nil {
		return nil, err
	}
	defer index.Release()
	var decoder colblk.BlockDecoder
	decoder.Init(index.BlockData(), headerSize)
	offsets := colblk.DecodeColumn(&decoder, offsetsColumn, decoder.Rows()+1, colblk.DataTypeUint, colblk.DecodeUnsafeUints)
	blocks := make([]block.Handle, decoder.Rows())
	for i := range blocks {
		blocks[i] = block.Handle{Offset: offsets.At(i), Length: offsets.At(i+1) - offsets.At(i) - block.TrailerLen}
	}
	return blocks, nil
}
