package logdir

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/highwayhash"
)

// A block of JetStream's is records: a length with a flag for headers (4), a
// sequence and a time (16), the subject's length (2), the subject, the headers'
// length if flagged (4), the rest, and a checksum of all but those lengths (8).
// The tests hold this to what the linked server writes.
const (
	recordHead  = 4 + 16 + 2
	sumSize     = 8
	headersFlag = 1 << 31
)

// inspectGroup checks a Raft group, whose every write is synced before the next.
func inspectGroup(dir string) Finding {
	finding := inspectBlocks(dir)
	for _, name := range list(filepath.Join(dir, "snapshots")) {
		if !strings.HasPrefix(name, "snap.") || strings.HasSuffix(name, ".tmp") {
			continue
		}
		path := filepath.Join(dir, "snapshots", name)
		data, err := os.ReadFile(path)
		if body := len(data) - sumSize; err != nil || body < 0 || !matches(checksum(filepath.Base(dir)), data[body:], data[:body]) {
			return Finding{Damaged, path + " fails its checksum"}
		}
	}
	return finding
}

func inspectBlocks(dir string) (finding Finding) {
	for _, name := range list(filepath.Join(dir, "msgs")) {
		index, isBlock := strings.CutSuffix(name, ".blk")
		if !isBlock {
			continue
		}
		path := filepath.Join(dir, "msgs", name)
		data, err := os.ReadFile(path)
		if err != nil {
			return Finding{Damaged, err.Error()}
		}
		condition, at := inspectBlock(data, checksum(filepath.Base(dir)+"-"+index))
		finding = worse(finding, Finding{condition, fmt.Sprintf("%s has a bad record at byte %d", path, at)})
	}
	return finding
}

// inspectBlock also says where the first bad record begins. That is torn unless
// a good one follows, which was written after the bad one had been synced.
func inspectBlock(block []byte, sum hash.Hash64) (condition Condition, at int) {
	for offset := 0; offset < len(block); {
		size, good := readRecord(block[offset:], sum)
		if good && condition == Torn {
			return Damaged, at
		}
		if !good && condition == Whole {
			condition, at = Torn, offset
		}
		if size == 0 {
			break
		}
		offset += size
	}
	return condition, at
}

// readRecord returns the size of the first record, or 0 if it has none that fits.
func readRecord(data []byte, sum hash.Hash64) (size int, good bool) {
	if len(data) < recordHead {
		return 0, false
	}
	length := binary.LittleEndian.Uint32(data)
	if size = int(length &^ headersFlag); size < recordHead+sumSize || size > len(data) {
		return 0, false
	}
	subjectEnd := recordHead + int(binary.LittleEndian.Uint16(data[recordHead-2:]))
	rest, end := subjectEnd, size-sumSize
	if length&headersFlag != 0 {
		rest += 4
	}
	return size, rest <= end && matches(sum, data[end:size], data[4:recordHead-2], data[recordHead:subjectEnd], data[rest:end])
}

func checksum(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	sum, _ := highwayhash.New64(key[:]) // It fails only for a key of another size.
	return sum
}

func matches(sum hash.Hash64, want []byte, parts ...[]byte) bool {
	sum.Reset()
	for _, part := range parts {
		sum.Write(part)
	}
	return bytes.Equal(sum.Sum(nil), want)
}
