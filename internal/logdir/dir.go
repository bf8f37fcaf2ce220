// Package logdir judges the files of the embedded JetStream while it is stopped,
// and discards them. It is a part of the node and no API.
//
// JetStream takes a damaged Raft log for one that a crash has cut short, and then
// votes as if it had never stored the rest. So a node that cannot prove its files
// whole has them rebuilt from the other replicas. An empty replica is safe, since
// its vote counts only in an election that every replica takes part in.
package logdir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Account and SystemAccount name the directories that JetStream files streams
// and Raft groups under.
const (
	Account       = "GEMINGA"
	SystemAccount = "SYS"
)

const (
	storeDir     = "jetstream"
	discardedDir = "discarded"
)

var (
	streamsDir = filepath.Join(Account, "streams")
	groupsDir  = filepath.Join(SystemAccount, "_js_")
)

// A Dir is where JetStream keeps its files.
type Dir struct {
	Path string
	// Bulky picks the streams that are too large to read at each start, or to copy
	// after each crash. If it is nil, none is.
	Bulky func(stream string) bool
}

// A Condition is how far a directory can be trusted.
type Condition int

// The conditions, from the best to the worst.
const (
	// Whole files are as a clean stop has left them, or there are none.
	Whole Condition = iota
	// Unproven files show no fault, which a cut between two records would not.
	Unproven
	// Torn files may be as a power cut has left them, or damaged.
	Torn
	// Damaged files have changed since they were synced.
	Damaged
)

// A Finding is a directory's condition, and unless that is Whole, the reason.
type Finding struct {
	Condition Condition
	Cause     string
}

func worse(a, b Finding) Finding {
	if b.Condition > a.Condition {
		return b
	}
	return a
}

func (d Dir) store(path ...string) string {
	return filepath.Join(d.Path, storeDir, filepath.Join(path...))
}

// IsBulky reports whether a stream is one of those that d.Bulky picks.
func (d Dir) IsBulky(stream string) bool { return d.Bulky != nil && d.Bulky(stream) }

// Inspect reads the files, and changes none.
func (d Dir) Inspect() Finding {
	if _, err := os.Stat(d.store()); errors.Is(err, fs.ErrNotExist) {
		return Finding{}
	}
	if finding, sealed := d.checkSeal(); sealed {
		return finding
	}
	finding := Finding{Unproven, "the node did not stop cleanly"}
	for _, group := range list(d.store(groupsDir)) {
		finding = worse(finding, inspectGroup(d.store(groupsDir, group)))
	}
	for _, stream := range list(d.store(streamsDir)) {
		if !d.IsBulky(stream) {
			// A stream's own blocks are not synced, so a power cut can leave anything.
			blocks := inspectBlocks(d.store(streamsDir, stream))
			blocks.Condition = min(blocks.Condition, Torn)
			finding = worse(finding, blocks)
		}
	}
	return finding
}

// Discard deletes all but the bulky streams. A crash leaves all of a stream's
// files, or no more than whole directories of them.
func (d Dir) Discard() error {
	old := filepath.Join(d.Path, discardedDir)
	if err := os.RemoveAll(old); err != nil {
		return err
	}
	if err := os.Rename(d.store(), old); err != nil {
		return err
	}
	var kept []string
	for _, stream := range list(filepath.Join(old, streamsDir)) {
		if d.IsBulky(stream) {
			kept = append(kept, filepath.Join(streamsDir, stream))
		}
	}
	for _, group := range list(filepath.Join(old, groupsDir)) {
		if dir := filepath.Join(old, groupsDir, group); d.IsBulky(streamOf(dir)) && inspectGroup(dir).Condition == Whole {
			kept = append(kept, filepath.Join(groupsDir, group))
		}
	}
	for _, path := range kept {
		if err := errors.Join(os.MkdirAll(d.store(filepath.Dir(path)), 0o700), os.Rename(filepath.Join(old, path), d.store(path))); err != nil {
			return err
		}
	}
	return d.Unseal()
}

// streamOf names the stream that a Raft group replicates, if it can.
func streamOf(group string) string {
	var described struct{ Metadata struct{ Stream string } }
	text, _ := os.ReadFile(filepath.Join(group, "meta.inf"))
	_ = json.Unmarshal(text, &described) // A group that does not say is discarded.
	return described.Metadata.Stream
}

// list names what is in a directory. JetStream reports one that cannot be read.
func list(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
