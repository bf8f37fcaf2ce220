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
	Size               int64
}

// A Reader reads a backup once, with Verify or with Restore.
type Reader struct {
	Header
	in      *decoder
	catalog *catalog.View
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
	return r.read(ctx, func(persistence.Page) error { return nil })
}

// read passes on only pages that are sound, but the whole is so only at the end.
func (r *Reader) read(ctx context.Context, add func(persistence.Page) error) (Summary, error) {
	for ctx.Err() == nil {
		k, body, err := r.in.next()
		switch {
		case err != nil:
		case k == kindEnd:
			return r.summary(), nil
		case k != kindPage:
			err = r.in.damaged("its kind %q has no place here", k)
		default:
			if err = persistence.Page(body).Each(func(_, _ []byte) error { return nil }); err != nil {
				return Summary{}, r.in.damaged("%v", err)
			}
			err = add(body)
		}
		if err != nil {
			return Summary{}, err
		}
	}
	return Summary{}, ctx.Err()
}

func (r *Reader) summary() Summary {
	s := Summary{Header: r.Header, Size: r.in.size}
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
