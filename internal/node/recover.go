package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/geminga-mq/geminga/internal/catalog"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/persistence"
)

// A Salvage says what a stopped member's directory holds of its cluster.
type Salvage struct {
	Node string
	// Kept counts the bundles that it has a copy of, and Lost names the others.
	Kept int
	Lost []string
	// Archived is the size of the segments that those it keeps have in the archive.
	Archived int64
	// Damage is nil if the journal is whole.
	Damage *persistence.DamageError
}

// Recover turns a stopped member's directory into that of a single node, if
// agreed says so. It reports whether it has.
func Recover(cfg config.Config, log *slog.Logger, agreed func(Salvage) bool) (done bool, err error) {
	dir, memory := cfg.Node.DataDir, divide(cfg.Node.Memory)
	if _, err := os.Stat(filepath.Join(dir, "geminga.json")); err != nil {
		return false, fmt.Errorf("%s is no node's data directory (%w); name one with --data-dir or --config", dir, err)
	}
	store, err := persistence.Open(persistence.Options{FS: vfs.Default, Dir: dir, EngineMemory: memory.engine, CacheMemory: memory.cache, Log: log})
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if _, cluster := store.Membership(); cluster == "" {
		return false, fmt.Errorf("data directory %s is in no cluster, and needs no recovery", dir)
	}
	salvage, err := survey(store)
	if err != nil {
		return false, err
	}
	if salvage.Damage = store.Scrub(context.Background()); !agreed(salvage) {
		return false, nil
	}
	// If these logs met those of the old cluster again, either could undo the other.
	if err := os.RemoveAll(filepath.Join(dir, logsDir)); err != nil {
		return false, err
	}
	return true, store.Secede()
}

func survey(store *persistence.Store) (Salvage, error) {
	directory := catalog.New(nil, store, nil)
	stored, err := store.Bundles()
	_, partial, copiesErr := store.Copies()
	if err = errors.Join(err, copiesErr); err == nil && !slices.Contains(partial, catalog.Bundle) {
		err = directory.Refresh()
	}
	view := directory.View()
	if err != nil || view.Version() == 0 {
		return Salvage{}, errors.Join(errors.New("this node has no copy of the catalog; recover from another"), err)
	}
	salvage := Salvage{Node: store.Node()}
	for _, b := range view.Bundles() {
		switch _, logged := view.Log(b.Bundle); {
		case slices.ContainsFunc(stored, b.Overlaps) && !slices.ContainsFunc(partial, b.Overlaps):
			salvage.Kept++
		case logged:
			salvage.Lost = append(salvage.Lost, b.Of+"/"+b.Range.String())
		}
	}
	err = store.Segments(func(s persistence.Segment) error {
		salvage.Archived += s.Size
		return nil
	})
	return salvage, err
}
