package backup

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/persistence"
)

// A Source is what a backup is made of.
type Source struct {
	Cluster string
	Taken   time.Time
	Catalog *catalog.View
	Pages   func(context.Context, func(persistence.Page) error) error
}

// Write writes a backup. If the source fails, the cause takes the place of the end.
func Write(ctx context.Context, out io.Writer, from Source) error {
	e, err := newEncoder(out)
	if err != nil {
		return err
	}
	if err := e.contents(ctx, from); err != nil {
		_ = e.section(kindFailure, []byte(err.Error())) // Without it too, the backup has no end.
		return err
	}
	return e.end()
}

func (e *encoder) contents(ctx context.Context, from Source) error {
	encoded := from.Catalog.Encode()
	header, err := json.Marshal(Header{
		Cluster: from.Cluster, Taken: from.Taken.UTC(), Release: version.String(), Storage: persistence.Format, CatalogSize: len(encoded),
	})
	if err == nil {
		err = e.section(kindHeader, header)
	}
	if err != nil {
		return err
	}
	for piece := range slices.Chunk(encoded, pieceSize) {
		if err := e.section(kindCatalog, piece); err != nil {
			return err
		}
	}
	return from.Pages(ctx, func(page persistence.Page) error { return e.section(kindPage, page) })
}
