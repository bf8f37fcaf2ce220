package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/persistence"
)

// A Summary describes a whole backup.
type Summary struct {
	Header
	// Topics counts partitions one by one.
	Namespaces, Topics int
	// Peers are the other clusters that it knows of.
	Peers []string
	// Objects are the archive's.
	Objects int
	Size    int64
}

// A Reader reads a backup once, with Verify or with Restore.
type Reader struct {
	Header
	in      *decoder
	catalog *catalog.View
	// kind and body are those of the last section that was read.
	kind kind
	body []byte
	// segments are those that the pages so far need.
	segments []persistence.Segment
}

// Open reads a backup's header and catalog.
func Open(in io.Reader) (*Reader, error) {
	d, err := newDecoder(in)
	if err != nil {
		return nil, err
	}
	r := &Reader{in: d}
	header, err := d.expect(kindHeader)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(header, &r.Header); err != nil {
		return nil, d.damaged("%v", err)
	}
	if r.Storage != persistence.Format {
		return nil, fmt.Errorf("the backup holds storage format %d, and this version knows only format %d; use version %.40q, or a newer one",
			r.Storage, persistence.Format, r.Release)
	}
	var encoded []byte
	for len(encoded) < r.CatalogSize {
		piece, err := d.expect(kindCatalog)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, piece...)
	}
	if r.catalog, err = catalog.Decode(encoded); err != nil {
		return nil, d.damaged("%v", err)
	}
	return r, nil
}

// Verify reads the rest, and fails unless the backup is whole and sound.
func (r *Reader) Verify(ctx context.Context) (Summary, error) {
	err := r.pages(ctx, func(persistence.Page) error { return nil })
	if err == nil {
		err = r.objects(ctx, func(context.Context, persistence.Segment, []byte) error { return nil })
	}
	return r.summary(), err
}

// pages passes on only those that are sound, and stops at the section after them.
func (r *Reader) pages(ctx context.Context, add func(persistence.Page) error) error {
	for {
		if err := r.advance(ctx); err != nil || r.kind != kindPage {
			return err
		}
		segments, err := needed(r.catalog, r.body)
		if err != nil {
			return r.in.damaged("%v", err)
		}
		r.segments = append(r.segments, segments...)
		if err := add(r.body); err != nil {
			return err
		}
	}
}

// objects follows pages. Only once it has succeeded is the backup known to be whole.
func (r *Reader) objects(ctx context.Context, put PutObject) error {
	for _, s := range r.segments {
		if r.kind != kindObject {
			return r.in.damaged("object %s is missing", s.Name())
		}
		if err := s.Verify(r.body); err != nil {
			return r.in.damaged("object %s: %v", s.Name(), err)
		}
		if err := put(ctx, s, r.body); err != nil {
			return err
		}
		if err := r.advance(ctx); err != nil {
			return err
		}
	}
	if r.kind != kindEnd {
		return r.in.damaged("its kind %q has no place here", r.kind)
	}
	return nil
}

func (r *Reader) advance(ctx context.Context) (err error) {
	if err = ctx.Err(); err == nil {
		r.kind, r.body, err = r.in.next()
	}
	return err
}

func (r *Reader) summary() Summary {
	s := Summary{Header: r.Header, Peers: r.catalog.Remotes(), Objects: len(r.segments), Size: r.in.size}
	for _, tenant := range r.catalog.Tenants() {
		s.Namespaces += len(r.catalog.Namespaces(tenant))
	}
	for _, life := range r.catalog.Lives() {
		if life.Name.Domain != names.Shards && !life.Name.Coordinates() {
			s.Topics++
		}
	}
	return s
}
