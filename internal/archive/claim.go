package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/geminga-mq/geminga/internal/catalog"
)

// A site's claim is an object in claimFolder that the catalog names. Without it
// the site stores and deletes nothing, which is right in two cases:
//
//   - The store is not the one that has its objects: a setting has changed, or a
//     volume is not mounted.
//   - A copy of its data runs elsewhere, and each would take the other's objects
//     for orphans. A copy is always started as a single node, and a single node
//     replaces its claim at each start. So only the first to start goes on.
const (
	claimFolder = "/claims"
	claimText   = "This object lets one Geminga site change the folder above. Copy it with the rest.\n"
)

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

func claimName(site, owner string) string { return site + claimFolder + "/" + owner }

// claim returns the site's folder, if the site may change it.
func (a *Archive) claim(ctx context.Context) (site string, err error) {
	if err := a.claiming.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer a.claiming.Release(1)
	if _, owner := a.catalog.View().Archive(); owner == "" {
		if err := a.replaceClaim(ctx, ""); err != nil {
			return "", err
		}
	}
	site, owner := a.catalog.View().Archive()
	switch _, err := a.store.get(ctx, claimName(site, owner)); {
	case errors.Is(err, errMissing):
		return "", fmt.Errorf("this site's claim %s is not there: either this is not the store that has its objects, or a copy of its data has taken them over; "+
			"mend the settings, or see `geminga admin archive adopt --help`", claimName(site, owner))
	case err != nil:
		return "", err
	case a.single && !a.renewed:
		return site, a.replaceClaim(ctx, owner)
	}
	return site, nil
}

// Adopt gives the site a claim to its folder in the store that the settings name,
// and takes away any other.
func (a *Archive) Adopt(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	if err := a.ready(ctx); err != nil {
		return err
	}
	if err := a.claiming.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.claiming.Release(1)
	_, owner := a.catalog.View().Archive()
	if err := a.replaceClaim(ctx, owner); err != nil {
		return fmt.Errorf("adopt the archive: %w", err)
	}
	select {
	case a.adopted <- struct{}{}:
	default:
	}
	return nil
}

// replaceClaim succeeds too if another node has replaced that one first.
func (a *Archive) replaceClaim(ctx context.Context, was string) error {
	if err := a.catalog.Do(ctx, catalog.NameArchive{ID: randomName()}); err != nil {
		return err
	}
	site, owner := a.catalog.View().Archive()
	if owner != was {
		return nil
	}
	mine := randomName()
	if err := a.store.put(ctx, claimName(site, mine), []byte(claimText)); err != nil {
		return err
	}
	if err := a.catalog.Do(ctx, catalog.ClaimArchive{Was: was, Owner: mine}); err != nil {
		return err
	}
	if _, owner = a.catalog.View().Archive(); owner != mine {
		return a.store.remove(ctx, claimName(site, mine))
	}
	err := a.store.list(ctx, site+claimFolder, func(name string) error {
		if name == claimName(site, mine) {
			return nil
		}
		return a.store.remove(ctx, name)
	})
	a.renewed = err == nil
	return err
}
