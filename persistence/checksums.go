package persistence

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	checksumsFile = "CHECKSUMS"
	// slotSize is that of either half of the file: a disk's block, and room for a hundred names.
	slotSize   = 4096
	slotFormat = "%s %d %08x\n"
)

// A checksum covers the first bytes of a file.
type checksum struct {
	length int64
	crc    uint32
}

// Write extends the checksum.
func (c *checksum) Write(data []byte) (int, error) {
	c.length, c.crc = c.length+int64(len(data)), crc32.Update(c.crc, castagnoli, data)
	return len(data), nil
}

// encodeSlot leaves out the oldest logs if there is no room for them.
func encodeSlot(sums map[string]checksum) []byte {
	slot := make([]byte, crc32.Size, slotSize)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(sums))) {
		if line := fmt.Sprintf(slotFormat, name, sums[name].length, sums[name].crc); len(slot)+len(line) <= slotSize {
			slot = append(slot, line...)
		}
	}
	slot = slot[:slotSize]
	binary.BigEndian.PutUint32(slot, crc32.Checksum(slot[crc32.Size:], castagnoli))
	return slot
}

func decodeSlot(slot []byte) (sums map[string]checksum, ok bool) {
	if binary.BigEndian.Uint32(slot) != crc32.Checksum(slot[crc32.Size:], castagnoli) {
		return nil, false
	}
	sums = map[string]checksum{}
	for line := range bytes.Lines(bytes.TrimRight(slot[crc32.Size:], "\x00")) {
		var (
			name string
			sum  checksum
		)
		if _, err := fmt.Sscanf(string(line), slotFormat, &name, &sum.length, &sum.crc); err != nil {
			return nil, false
		}
		sums[name] = sum
	}
	return sums, true
}

// A checksumFile holds the same list in two slots, which are overwritten in turn,
// so that a power cut tears at most one. Writing a new file and renaming it would
// need room on a full disk, ahead of the very deletions that make room.
type checksumFile struct {
	file vfs.File
	// spare is the slot to overwrite first, because the other is the one relied on.
	spare int64
	saved []byte
}

// readChecksums returns no list if neither slot is whole.
func readChecksums(fsys vfs.FS, path string) (sums map[string]checksum, spare int64, err error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	slot := make([]byte, slotSize)
	for i := range int64(2) {
		if _, err := file.ReadAt(slot, i*slotSize); err != nil && !unreadable(err) {
			return nil, 0, err
		} else if sums, ok := decodeSlot(slot); ok && err == nil {
			// A process that was killed may have left it unsynced.
			return sums, 1 - i, file.Sync()
		}
	}
	return nil, 0, nil
}

func (f *checksumFile) save(sums map[string]checksum) error {
	slot := encodeSlot(sums)
	if bytes.Equal(slot, f.saved) {
		return nil
	}
	f.saved = nil
	for range 2 {
		if _, err := f.file.WriteAt(slices.Clone(slot), f.spare*slotSize); err != nil {
			return err
		}
		if err := f.file.SyncData(); err != nil {
			return err
		}
		f.spare = 1 - f.spare
	}
	f.saved = slot
	return nil
}

// verify reads as much of a file as the checksum covers.
func (c checksum) verify(file io.Reader) error {
	var found checksum
	switch _, err := io.CopyN(&found, file, c.length); {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("it has %d of its %d bytes: %w", found.length, c.length, io.ErrUnexpectedEOF)
	case err == nil && found != c:
		return errMismatch
	default:
		return err
	}
}
