package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"time"
)

// Users' backups must open in every later release. To change what is in this
// file, add a version, and keep reading this one.
const (
	magic         = "geminga-backup\n"
	formatVersion = 1

	// A section's head is its kind, its body's size and CRC32C, and the CRC32C of those.
	headSize = 1 + 4 + 4 + 4
	// maxSection is far above a page or an object that holds the largest message.
	maxSection = 1 << 30
	// pieceSize is where the catalog is cut into sections.
	pieceSize = 2 << 20
)

type kind byte

// The kinds of section, in their order. A failure can take the place of any.
const (
	kindHeader  kind = 'H'
	kindCatalog kind = 'C'
	kindPage    kind = 'P'
	kindObject  kind = 'O'
	kindEnd     kind = 'E'
	kindFailure kind = 'F'
)

// A Header says where a backup comes from.
type Header struct {
	Cluster string    `json:"cluster"`
	Taken   time.Time `json:"taken"`
	// Release is the version of the node that wrote it.
	Release string `json:"release"`
	// Storage is the format of the catalog, the keys and the values.
	Storage     int `json:"storage"`
	CatalogSize int `json:"catalog_size"`
}

var (
	// ErrDamaged means that a backup's bytes are not those that were written.
	ErrDamaged = errors.New("the backup is damaged")
	// ErrUnfinished means that a backup ends too soon.
	ErrUnfinished = errors.New("the backup is not whole")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type encoder struct {
	out    io.Writer
	digest hash.Hash
}

func newEncoder(out io.Writer) (*encoder, error) {
	digest := sha256.New()
	e := &encoder{out: io.MultiWriter(out, digest), digest: digest}
	_, err := e.out.Write(append([]byte(magic), formatVersion))
	return e, err
}

func (e *encoder) section(k kind, body []byte) error {
	head := binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(body)))
	head = binary.BigEndian.AppendUint32(head, crc32.Checksum(body, castagnoli))
	head = binary.BigEndian.AppendUint32(head, crc32.Checksum(head, castagnoli))
	if _, err := e.out.Write(head); err != nil {
		return err
	}
	_, err := e.out.Write(body)
	return err
}

func (e *encoder) end() error { return e.section(kindEnd, e.digest.Sum(nil)) }

type decoder struct {
	in     io.Reader
	digest hash.Hash
	body   bytes.Buffer
	// at is where the last section began, and size where it ended.
	at, size int64
}

func newDecoder(in io.Reader) (*decoder, error) {
	digest := sha256.New()
	d := &decoder{in: io.TeeReader(in, digest), digest: digest}
	err := d.fill(len(magic) + 1)
	switch start := d.body.Bytes(); {
	case !bytes.HasPrefix(start, []byte(magic)) && !bytes.HasPrefix([]byte(magic), start):
		return nil, errors.New("this is no backup of Geminga's; if it is compressed or encrypted, undo that first")
	case err != nil:
		return nil, err
	case start[len(magic)] != formatVersion:
		return nil, fmt.Errorf("the backup has format %d, and this version knows only format %d; use the version that wrote it, or a newer one",
			start[len(magic)], formatVersion)
	}
	return d, nil
}

// fill takes memory as the bytes come, and not on a head's word.
func (d *decoder) fill(size int) error {
	d.body.Reset()
	n, err := io.CopyN(&d.body, d.in, int64(size))
	if d.size += n; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends after %d bytes", ErrUnfinished, d.size)
	}
	return err
}

func (d *decoder) damaged(format string, args ...any) error {
	return fmt.Errorf("%w in the section at byte %d: %s", ErrDamaged, d.at, fmt.Sprintf(format, args...))
}

// next returns a section whose body is lent until the next call. It returns the
// end only if the whole backup is sound.
func (d *decoder) next() (kind, []byte, error) {
	d.at = d.size
	before := d.digest.Sum(nil)
	if err := d.fill(headSize); err != nil {
		return 0, nil, err
	}
	head, be := d.body.Bytes(), binary.BigEndian
	k, size, sum := kind(head[0]), be.Uint32(head[1:]), be.Uint32(head[5:])
	if crc32.Checksum(head[:9], castagnoli) != be.Uint32(head[9:]) || size > maxSection {
		return 0, nil, d.damaged("its head fails its checksum")
	}
	if err := d.fill(int(size)); err != nil {
		return 0, nil, err
	}
	switch body := d.body.Bytes(); {
	case crc32.Checksum(body, castagnoli) != sum:
		return 0, nil, d.damaged("it fails its checksum")
	case k == kindFailure:
		return 0, nil, fmt.Errorf("%w: its node gave up with %.2000q", ErrUnfinished, body)
	case k != kindEnd:
		return k, body, nil
	case !bytes.Equal(body, before):
		return 0, nil, d.damaged("sections before it are missing, repeated or out of order")
	}
	switch n, err := io.ReadFull(d.in, make([]byte, 1)); {
	case n > 0:
		return 0, nil, d.damaged("more follows the end")
	case !errors.Is(err, io.EOF):
		return 0, nil, err
	}
	return kindEnd, nil, nil
}

func (d *decoder) expect(want kind) ([]byte, error) {
	k, body, err := d.next()
	if err == nil && k != want {
		err = d.damaged("it is of kind %q, in place of %q", k, want)
	}
	return body, err
}
