package persistence

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/geminga-mq/geminga/internal/names"
)

// Format is the version of the keys and values in a Page.
const Format = formatVersion

// A Page is pairs of a key and its value, each after its length as a 32-bit
// number. Backups hold pages, so this is a format.
type Page []byte

func (p Page) with(k, value []byte) Page {
	p = append(Page(key(p).uint32(uint32(len(k)))), k...)
	return append(Page(key(p).uint32(uint32(len(value)))), value...)
}

// Segments checks the page, and lists the segments that it refers to.
func (p Page) Segments() (segments []Segment, err error) {
	err = p.each(func(k, value []byte) error {
		return visitSegment(k, value, func(s Segment) error {
			segments = append(segments, s)
			return nil
		})
	})
	return segments, err
}

// each visits the pairs. It fails at one that no namespace's bundle could hold.
func (p Page) each(visit func(key, value []byte) error) error {
	for len(p) > 0 {
		k, rest, okKey := cutField(p)
		value, rest, okValue := cutField(rest)
		if !okKey || !okValue {
			return errors.New("a pair runs past the end of its page")
		}
		if err := checkPair(k, value); err != nil {
			return err
		}
		if err := visit(k, value); err != nil {
			return err
		}
		p = rest
	}
	return nil
}

func checkPair(k, value []byte) error {
	if len(k) > 0 && space(k[0]) == spaceBundles {
		if m, err := decodeMark(k, value); err != nil || m.bundle.Namespace != 0 {
			return err
		}
	} else if len(k) >= topicKeySize && space(k[0]) > spaceBundles && space(k[0]) < spaceEnd && parseTopicKey(k).Namespace != 0 {
		return nil
	}
	return fmt.Errorf("the key %.40x is none of a namespace's", k)
}

// An Image is the store at one moment, to be read in pages. It keeps Pebble from
// freeing what is trimmed meanwhile, so close it soon.
type Image struct {
	moment
	spans []keySpan // what is yet to be read
}

type keySpan struct{ lo, hi []byte }

// Image returns the present state of all namespaces. It does not wait.
func (s *Store) Image() *Image {
	image := &Image{moment: moment{view: s.db.NewSnapshot()}}
	for space := spaceBundles; space < spaceEnd; space++ {
		image.spans = append(image.spans, keySpan{hashKey(space, 1, 0), key{byte(space + 1)}})
	}
	return image
}

// Narrow leaves out all but the given bundles. Call it before NextPage.
func (i *Image) Narrow(bundles []names.Bundle) {
	i.spans = nil
	for space := spaceBundles; space < spaceEnd; space++ {
		for _, b := range bundles {
			lo, hi := bundleSpan(space, b)
			i.spans = append(i.spans, keySpan{lo, hi})
		}
	}
}

// NextPage returns a page, and whether more follow. It waits for the disk.
func (i *Image) NextPage() (page Page, more bool, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.view == nil {
		return nil, false, pebble.ErrClosed
	}
	for ; len(i.spans) > 0; i.spans = i.spans[1:] {
		span := &i.spans[0]
		err := scan(i.view, span.lo, span.hi, func(k, value []byte) error {
			if more = len(page) >= pageSize; more {
				span.lo = bytes.Clone(k)
				return errEnough
			}
			page = page.with(k, value)
			return nil
		})
		if err != nil || more {
			return page, true, err
		}
	}
	return page, false, nil
}

// Probe appends an empty frame to each log, and waits until all have taken theirs.
func Probe(ctx context.Context, logs []Log) error {
	landed := make(chan error, len(logs))
	for _, log := range logs {
		var b builder
		b.reset()
		log.Append(b.seal(), func(err error) { landed <- err })
	}
	for range logs {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-landed:
			if err != nil {
				return err
			}
		}
	}
	return nil
}
