package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/sleep"
)

// A site's claim is an object in claimFolder that the catalog names. Without it
// the site stores and deletes nothing, which is right in two cases:
//
//   - The store is not the one that has its objects: a setting has changed, or a
//     volume is not mounted.
//   - Its data has been copied, and each copy would take the other's objects for
//     orphans. The catalog says where the claim was made, and a copy elsewhere leaves
//     it alone. Copies that cannot tell leave one claim between them, since a single
//     node replaces its own at each start.
const (
	claimFolder = "/claims"
	claimText   = "This object lets one Geminga site change the folder above. Copy it with the rest.\n"
	seeAdopt    = "see `geminga admin archive adopt --help`"
	// witnessTime is how long an upload waits for a second node to find a new claim.
	witnessTime = 15 * time.Second
)

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

func claimName(site, name string) string { return site + claimFolder + "/" + name }

// home returns a claim of this node's, but for its name.
func home(cfg Config, single bool) catalog.Claim {
	if !single {
		// Shelves are the same for every node. A directory or an endpoint may not be.
		return catalog.Claim{Shared: true, Host: cfg.Journal.Node(), Witnessed: cfg.Settings.Kind == config.ArchiveCluster}
	}
	dir, _ := filepath.Abs(cfg.DataDir) // Without either, the other still tells copies apart.
	host, _ := os.Hostname()
	return catalog.Claim{Dir: dir, Host: host}
}

// inherits reports whether the node may go on under a claim. One that a restore has
// made is anybody's. One without a host is of a node that has stopped, and whose
// container may come back under another name.
func (a *Archive) inherits(c catalog.Claim) bool {
	if c.Shared {
		return !a.single
	}
	here := home(a.cfg, true)
	return c.Dir == "" || c.Dir == here.Dir && (c.Host == "" || c.Host == here.Host)
}

// claim returns the site's folder, if the site may change it.
func (a *Archive) claim(ctx context.Context) (site string, err error) {
	if err := a.claiming.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer a.claiming.Release(1)
	if _, c := a.catalog.View().Archive(); c.Name == "" {
		if err := a.replaceClaim(ctx, ""); err != nil {
			return "", err
		}
	}
	site, c := a.catalog.View().Archive()
	if !a.inherits(c) {
		from := "a cluster"
		if !c.Shared {
			from = strings.TrimPrefix(c.Host+":"+c.Dir, ":")
		}
		return "", fmt.Errorf("this site's data was last in %s, which may still use the archive; if it never will again, %s", from, seeAdopt)
	}
	switch _, err := a.store.get(ctx, claimName(site, c.Name)); {
	case errors.Is(err, errMissing):
		return "", fmt.Errorf("this site's claim %s is not there: either this is not the store that has its objects, or a copy of its data has taken them over; "+
			"mend the settings, or %s", claimName(site, c.Name), seeAdopt)
	case err != nil:
		return "", err
	case a.single && !a.renewed, !a.single && !c.Shared:
		return site, a.replaceClaim(ctx, c.Name)
	case c.Shared && !c.Witnessed && c.Host != a.cfg.Journal.Node():
		c.Witnessed = true
		return site, a.catalog.Do(ctx, catalog.ClaimArchive{Was: c.Name, Claim: c})
	}
	return site, nil
}

// awaitWitness keeps a cluster from giving up its copies for one that only this node has.
func (a *Archive) awaitWitness(ctx context.Context) error {
	for patience := time.After(witnessTime); ; {
		view := a.catalog.View()
		if _, c := view.Archive(); !c.Shared || c.Witnessed {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-patience:
			return errors.New("no other node finds this site's claim; all nodes must reach the same store, so with archive.dir mount one directory on all")
		case <-view.Outdated():
		}
	}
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
	_, c := a.catalog.View().Archive()
	if err := a.replaceClaim(ctx, c.Name); err != nil {
		return fmt.Errorf("adopt the archive: %w", err)
	}
	sleep.Wake(a.adopted)
	return nil
}

// replaceClaim succeeds too if another node has replaced that one first.
func (a *Archive) replaceClaim(ctx context.Context, was string) error {
	if err := a.catalog.Do(ctx, catalog.NameArchive{ID: randomName()}); err != nil {
		return err
	}
	site, held := a.catalog.View().Archive()
	if held.Name != was {
		return nil
	}
	mine := home(a.cfg, a.single)
	mine.Name = randomName()
	object := claimName(site, mine.Name)
	if err := a.store.put(ctx, object, []byte(claimText)); err != nil {
		return err
	}
	if err := a.catalog.Do(ctx, catalog.ClaimArchive{Was: was, Claim: mine}); err != nil {
		return err
	}
	if _, held = a.catalog.View().Archive(); held.Name != mine.Name {
		return a.store.remove(ctx, object)
	}
	err := a.store.list(ctx, site+claimFolder, func(name string) error {
		if name == object {
			return nil
		}
		return a.store.remove(ctx, name)
	})
	a.renewed = err == nil
	return err
}

// leave takes the host out of a single node's claim, as it stops.
func (a *Archive) leave() {
	if !a.single {
		return
	}
	if _, c := a.catalog.View().Archive(); c.Host != "" && a.inherits(c) {
		c.Host = ""
		_ = a.command(context.Background(), catalog.ClaimArchive{Was: c.Name, Claim: c}) // Or else it is as after a crash.
	}
}
