package archive

import (
	"context"
	"io/fs"
	"time"

	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/policy"
)

// callTime bounds a store's work on one object.
const callTime = time.Minute

// A store keeps objects by name. A name is words of letters, digits and hyphens,
// with slashes between them. Any goroutine may use it.
type store interface {
	// put stores an object durably, whole or not at all.
	put(ctx context.Context, name string, object []byte) error
	// get fails with errMissing if the store is sure that there is no such object.
	get(ctx context.Context, name string) ([]byte, error)
	// remove succeeds if there is no such object.
	remove(ctx context.Context, name string) error
	// list visits the names of all objects in a folder and below it, which visit may remove.
	list(ctx context.Context, folder string, visit func(name string) error) error
}

var errMissing = fs.ErrNotExist

// open returns nil for a kind that needs a running cluster, or is none. It does
// not touch the store, which may be down.
func open(settings config.Archive) (store, error) {
	switch settings.Kind {
	case config.ArchiveDir:
		return directory(settings.Dir), nil
	case config.ArchiveS3:
		return openBucket(settings.S3)
	}
	return nil, nil
}

// PlaceOf returns where the settings put the archive, as offload policies see it.
func PlaceOf(settings config.Archive) policy.ArchivePlace {
	switch s3 := settings.S3; settings.Kind {
	case config.ArchiveNone:
		return policy.ArchivePlace{}
	case config.ArchiveS3:
		return policy.ArchivePlace{Kind: settings.Kind, Bucket: s3.Bucket, Region: s3.Region, Endpoint: s3.Endpoint}
	}
	return policy.ArchivePlace{Kind: settings.Kind}
}

// Place is PlaceOf the archive's own settings.
func (a *Archive) Place() policy.ArchivePlace { return PlaceOf(a.cfg.Settings) }
