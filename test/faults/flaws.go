package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/geminga-mq/geminga/test/faults/history"
	"github.com/geminga-mq/geminga/test/nodeproc"
)

// A flaw is a bug that is put into a node on purpose, to show that the checks can fail.
// It exists only as an overlay of one build.
type flaw struct {
	name  string
	edits []edit
	// shownBy are the kinds of faults that bring it out.
	shownBy []string
}

// An edit replaces text that its file has once.
type edit struct{ file, old, new string }

func (f flaw) String() string { return f.name }

var flaws = []flaw{
	{name: "no-fence", shownBy: []string{"partition", "partition", "partition"}, edits: []edit{
		// An owner takes the record that has deposed it for its own.
		{"persistence/replica.go", "case found && r.mark.last == id:", "case found && (r.mark.last == id || len(record.Frame) > 0):"},
	}},
	{name: "early-confirm", shownBy: []string{"partition", "kill", "kill-all"}, edits: []edit{
		{"cluster/tenure.go", "if q, ok := t.next(); ok && k.write(", `q, ok := t.next()
			if ok && k.bundle != catalog.Bundle {
				done := q.done
				q.frame, q.done = slices.Clone(q.frame), func(error) {}
				done(nil)
			}
			if ok && k.write(`},
	}},
	{name: "early-trim", shownBy: []string{"kill", "pause"}, edits: []edit{
		{"topics/sweep.go", "hold = min(hold, sub.hold)", "_ = sub"},
	}},
	{name: "no-fsync", edits: []edit{
		{"persistence/log.go", "batch.Commit(pebble.Sync)", "batch.Commit(pebble.NoSync)"},
		{"internal/mesh/embedded.go", "r.Server, err = server.NewServer(opts)", "opts.SyncAlways = false\nr.Server, err = server.NewServer(opts)"},
	}},
}

func (e edit) apply(module string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(module, e.file))
	if n := strings.Count(string(source), e.old); err == nil && n != 1 {
		err = fmt.Errorf("%s has %q %d times; bring test/faults/flaws.go up to date", e.file, e.old, n)
	}
	return []byte(strings.Replace(string(source), e.old, e.new, 1)), err
}

func (f flaw) build() (string, error) {
	module, err := nodeproc.Module()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "geminga-flaw")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }() // It is in the temporary directory.
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for i, e := range f.edits {
		source, err := e.apply(module)
		flawed := filepath.Join(dir, fmt.Sprint(i, ".go"))
		if err := errors.Join(err, os.WriteFile(flawed, source, 0o600)); err != nil {
			return "", err
		}
		overlay.Replace[filepath.Join(module, e.file)] = flawed
	}
	text, err := json.Marshal(overlay)
	path := filepath.Join(dir, "overlay.json")
	if err := errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		return "", err
	}
	return nodeproc.BuildVariant(f.name, "-overlay", path)
}

// caught returns an error unless a check has found harm. A node that only stalls or dies shows nothing of the checks.
func (f flaw) caught(r report) error {
	for _, v := range r.Violations {
		if v.Rule != history.Progress {
			fmt.Printf("The flaw %s is caught: %v\n", f.name, v)
			return nil
		}
	}
	return errors.Join(fmt.Errorf("no check has caught the flaw %s", f.name), r.failure())
}
