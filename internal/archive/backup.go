package archive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/geminga-mq/geminga/actors/kit"
	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/sleep"
	"github.com/geminga-mq/geminga/persistence"
)

const (
	// A hold lapses after holdTime, unless its node renews it.
	holdTime  = 2 * time.Minute
	renewTime = holdTime / 8
	// commandTime bounds the wait for the catalog.
	commandTime = 10 * time.Second

	// restoredDir, in the data directory, has the objects that a restore could not
	// yet put where they belong.
	restoredDir = "restored"
)

func (a *Archive) command(ctx context.Context, c catalog.Command) error {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	return a.catalog.Do(ctx, c)
}

// Hold keeps every node from deleting the objects that stored state refers to from
// now on, until release is called.
func (a *Archive) Hold(ctx context.Context) (release func(), err error) {
	if a.cfg.Settings.Kind == config.ArchiveNone {
		return func() {}, nil
	}
	hold := catalog.HoldArchive{Holder: randomName(), For: holdTime}
	if err = a.ready(ctx); err == nil {
		err = a.command(ctx, hold)
	}
	if err != nil {
		return nil, fmt.Errorf("hold the archive: %w", err)
	}
	held, stop := context.WithCancel(a.alive)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for sleep.For(held, renewTime) {
			if err := a.command(held, hold); err != nil && held.Err() == nil {
				a.cfg.Log.Warn("a backup's hold on the archive was not renewed", "cause", err)
			}
		}
	})
	return func() {
		stop()
		renewing.Wait()
		_ = a.command(a.alive, catalog.HoldArchive{Holder: hold.Holder}) // Or else it lapses.
	}, nil
}

// A Restorer brings a backup's objects back, while no node runs.
type Restorer struct {
	store store
	// folder ends in a slash, unless it is empty.
	folder string
	// claim is run before the first object is stored.
	claim func(context.Context) error
}

// Restore gives a restored journal a folder of its own in the archive, so that it
// and the site that it came from never touch each other's objects.
func Restore(ctx context.Context, journal *persistence.Store, cfg config.Config, log *slog.Logger) (*Restorer, error) {
	run := func(ctx context.Context, c catalog.Command) error {
		system := kit.NewSystem(log)
		defer system.Close()
		return catalog.Offline(ctx, system, journal, []catalog.Command{c})
	}
	site, owner := randomName(), randomName()
	to, err := open(cfg.Archive)
	if err == nil {
		err = run(ctx, catalog.NameArchive{ID: site, Anew: true})
	}
	if err != nil {
		return nil, err
	}
	if to == nil {
		return &Restorer{store: directory(filepath.Join(cfg.Node.DataDir, restoredDir))}, nil
	}
	return &Restorer{store: to, folder: site + "/", claim: func(ctx context.Context) error {
		if err := to.put(ctx, claimName(site, owner), []byte(claimText)); err != nil {
			return err
		}
		return run(ctx, catalog.ClaimArchive{Claim: catalog.Claim{Name: owner}})
	}}, nil
}

// Put verifies a segment's object and stores it. One goroutine may call it at a time.
func (r *Restorer) Put(ctx context.Context, s persistence.Segment, object []byte) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	err := s.Verify(object)
	if err == nil && r.claim != nil {
		if err = r.claim(ctx); err == nil {
			r.claim = nil
		}
	}
	if err == nil {
		err = r.store.put(ctx, r.folder+s.Name(), object)
	}
	if err != nil {
		return fmt.Errorf("restore object %s to the archive: %w", s.Name(), err)
	}
	return nil
}

// uploadRestored moves the objects of restoredDir to the store.
func (a *Archive) uploadRestored(ctx context.Context) error {
	if _, err := os.Stat(string(a.restored)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	err := a.restored.list(ctx, "", func(name string) error {
		if _, ours := persistence.ParseSegmentName(name); !ours {
			return nil
		}
		object, err := a.restored.get(ctx, name)
		if err == nil {
			err = a.put(ctx, name, object)
		}
		if err == nil {
			err = a.restored.remove(ctx, name)
		}
		return err
	})
	if err == nil {
		_ = os.Remove(string(a.restored)) // It stays if someone keeps other files there.
	}
	return a.report(ctx, opPut, err)
}
