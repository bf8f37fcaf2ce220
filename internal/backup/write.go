package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/version"
	"github.com/geminga-mq/geminga/persistence"
)

// maxFetches is how many objects are fetched from the archive at once.
const maxFetches = 4

// A Source is what a backup is made of.
type Source struct {
	Cluster string
	Taken   time.Time
	Catalog *catalog.View
	Pages   func(context.Context, func(persistence.Page) error) error
	// Object fetches a segment from the archive. It is called once Pages has returned.
	Object func(context.Context, persistence.Segment) ([]byte, error)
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
	var segments []persistence.Segment
	if err := from.Pages(ctx, func(page persistence.Page) error {
		more, err := needed(from.Catalog, page)
		if segments = append(segments, more...); err != nil {
			return err
		}
		return e.section(kindPage, page)
	}); err != nil {
		return err
	}
	return e.objects(ctx, from, segments)
}

// needed lists the segments whose objects a backup with this page has. A deleted
// topic's rows can outlast its objects.
func needed(view *catalog.View, page persistence.Page) ([]persistence.Segment, error) {
	segments, err := page.Segments()
	return slices.DeleteFunc(segments, func(s persistence.Segment) bool { return view.Ended(s.Topic.Incarnation) }), err
}

func (e *encoder) objects(ctx context.Context, from Source, segments []persistence.Segment) error {
	for group := range slices.Chunk(segments, maxFetches) {
		objects := make([][]byte, len(group))
		fetches, ctx := errgroup.WithContext(ctx)
		for i, s := range group {
			fetches.Go(func() (err error) {
				if objects[i], err = from.Object(ctx, s); err != nil {
					topic, _ := from.Catalog.Incarnation(s.Topic.Incarnation)
					return fmt.Errorf("the archive of %s: %w. Take the backup again; if the object is lost for good, first delete that topic, "+
						"or have its subscriptions and its retention let go of those messages", topic.Name, err)
				}
				return nil
			})
		}
		if err := fetches.Wait(); err != nil {
			return err
		}
		for _, object := range objects {
			if err := e.section(kindObject, object); err != nil {
				return err
			}
		}
	}
	return nil
}
