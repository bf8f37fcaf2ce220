package importer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/geminga-mq/geminga/internal/cli"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
)

const (
	// bookmarkProperty is the property of a partition that holds its bookmark.
	bookmarkProperty = "geminga.import"
	bookmarkFormat   = "%d:%d, published at %d, is %d:%d here; more may follow: %t"
	// readTime is how long an entry that is known to exist may take to come.
	readTime = time.Minute
)

var errForeign = errors.New("the target's has messages that no import put there; delete that topic, or leave its namespace out")

// again returns an error that another try may not meet.
func again(format string, args ...any) error {
	return cli.WithStatus(cli.Unavailable, fmt.Errorf(format, args...))
}

// A bookmark names the last entry that was copied, at the source and at the target.
type bookmark struct {
	origin, copy entry.ID
	// published tells the origin from another source's entry of that id.
	published int64
	// open says that an import may have sent more since.
	open bool
}

func (b bookmark) String() string {
	return fmt.Sprintf(bookmarkFormat, b.origin.Ledger, b.origin.Entry, b.published, b.copy.Ledger, b.copy.Entry, b.open)
}

// readBookmark also returns the target's log. It refuses one that others have written to.
func (p *partition) readBookmark(ctx context.Context) (bookmark, log, error) {
	b := bookmark{origin: entry.Earliest, copy: entry.Earliest}
	properties, err := p.propertiesOf(ctx, p.name)
	if err != nil {
		return b, log{}, err
	}
	if text, ok := properties[bookmarkProperty]; ok {
		if _, err := fmt.Sscanf(text, bookmarkFormat, &b.origin.Ledger, &b.origin.Entry, &b.published, &b.copy.Ledger, &b.copy.Entry, &b.open); err != nil {
			return b, log{}, fmt.Errorf("the target's property %s has been changed (%w); delete that topic", bookmarkProperty, err)
		}
	}
	ours, err := readLog(ctx, p.target, p.name)
	if err == nil && ours.last != b.copy && !b.open {
		err = errForeign
	}
	return b, ours, err
}

func (p *partition) writeBookmark(ctx context.Context, b bookmark) error {
	return p.putProperties(ctx, topicPath(p.name), map[string]string{bookmarkProperty: b.String()})
}

// resume returns the bookmark of the target's last entry. Only the sole producer can tell that none follows.
func (p *partition) resume(ctx context.Context) (bookmark, error) {
	b, ours, err := p.readBookmark(ctx)
	if err != nil || ours.last == b.copy {
		return b, err
	}
	at, err := p.target.broker(ctx, p.name)
	if err != nil {
		return b, err
	}
	reader, err := link.Read(ctx, at, p.name.String(), ours.last, false)
	if err != nil {
		return b, err
	}
	defer reader.Close()
	e, err := reader.Only(readTime)
	if err != nil {
		return b, fmt.Errorf("read the target's last entry, %s: %w", ours.last, err)
	}
	s, stamped := stampOf(e)
	if !stamped {
		return b, errForeign
	}
	return bookmark{origin: s.origin, copy: e.ID, published: e.Metadata.GetPublishTime(), open: true}, nil
}
