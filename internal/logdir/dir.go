// Package logdir judges the files of the embedded JetStream while it is stopped,
// and discards them. It is a part of the node and no API.
//
// JetStream takes a damaged Raft log for one that a crash has cut short, and then
// votes as if it had never stored the rest. So a node that cannot prove its files
// whole has them rebuilt from the other replicas. An empty replica is safe, since
// its vote counts only in an election that every replica takes part in;
// docs/replication.md has the one exception.
package logdir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	// Even sealed files have their records checked, since the seal may cover damage that came before it.
	finding := d.checkSeal()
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

// Discard deletes all but the messages of the streams that are bulky, or that the
// other servers could not give back. Every Raft group goes, so nothing kept can vote.
func (d Dir) Discard() error {
	old := filepath.Join(d.Path, discardedDir)
	if err := os.RemoveAll(old); err != nil {
		return err
	}
	if err := os.Rename(d.store(), old); err != nil {
		return err
	}
	for _, stream := range list(filepath.Join(old, streamsDir)) {
		if dir := filepath.Join(old, streamsDir, stream); d.IsBulky(stream) || isSole(dir) {
			if err := errors.Join(os.MkdirAll(d.store(streamsDir), 0o700), os.Rename(dir, d.store(streamsDir, stream))); err != nil {
				return err
			}
		}
	}
	return d.Unseal()
}

// isSole reports whether a stream's directory says that it is the only replica.
func isSole(stream string) bool {
	var described struct {
		Replicas int `json:"num_replicas"`
	}
	text, err := os.ReadFile(filepath.Join(stream, "meta.inf"))
	return err == nil && json.Unmarshal(text, &described) == nil && described.Replicas == 1
}

// list names what is in a directory. JetStream reports one that cannot be read.
func list(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !deleted(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// deleted reports whether JetStream has renamed a directory, to remove it at its leisure.
func deleted(name string) bool { return name != "." && strings.HasPrefix(name, ".") }
