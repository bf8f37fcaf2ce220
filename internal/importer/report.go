package importer

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/geminga-mq/geminga/internal/cli"
)

// Incomplete is the status of an import that is done, but for what it lists as left out.
const Incomplete cli.Status = 6

// A tally counts entries. One that is sent again after a failure counts again.
type tally struct{ entries, bytes atomic.Int64 }

func (t *tally) add(entries, bytes int64) {
	t.entries.Add(entries)
	t.bytes.Add(bytes)
}

func (t *tally) String() string {
	return english.Plural(int(t.entries.Load()), "entry", "entries") + ", " + humanize.IBytes(uint64(t.bytes.Load()))
}

// A Report prints what an import does as it happens, and counts it. It may be used from
// any goroutine.
type Report struct {
	topics, done atomic.Int64
	sent         tally

	mu      sync.Mutex
	out     io.Writer
	omitted map[string]bool
	changed map[string]bool
	failed  int
	status  cli.Status // of the first failure
}

// NewReport returns a report that prints to out.
func NewReport(out io.Writer) *Report {
	return &Report{out: out, omitted: map[string]bool{}, changed: map[string]bool{}}
}

// print needs the lock. Names come from the source, and must not drive a terminal.
func (r *Report) print(verb, subject, text string) {
	fmt.Fprintln(r.out, cli.Printable(fmt.Sprintf("%-10s  %s: %s", verb, subject, text)))
}

func (r *Report) finish(verb, subject, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done.Add(1)
	r.print(verb, subject, text)
}

// omit lists something that does not carry over, once however often its step is tried.
func (r *Report) omit(subject, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !r.omitted[subject+text] {
		r.omitted[subject+text] = true
		r.print("left out", subject, text)
	}
}

// change lists, once, what becomes of something that the target had.
func (r *Report) change(dryRun bool, subject, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	verb := "set"
	if dryRun {
		verb = "would set"
	}
	if !r.changed[subject+text] {
		r.changed[subject+text] = true
		r.print(verb, subject, text)
	}
}

// accept reports whether there is no objection, and lists one that there is.
func (r *Report) accept(subject string, objection error) bool {
	if objection != nil {
		r.omit(subject, "%v", objection)
	}
	return objection == nil
}

func (r *Report) fail(subject string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed++; r.failed == 1 {
		r.status = cli.StatusOf(err)
	}
	r.print("failed", subject, err.Error())
}

// Progress says how far the import is.
func (r *Report) Progress() string {
	return fmt.Sprintf("%d of %d topics, %s", r.done.Load(), r.topics.Load(), &r.sent)
}

// Outcome is nil if everything carried over, and otherwise has the status to exit with.
func (r *Report) Outcome() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.failed > 0:
		return cli.WithStatus(r.status, fmt.Errorf("topics or namespaces that failed: %d; mend the cause and run the import again", r.failed))
	case len(r.omitted) > 0:
		return cli.WithStatus(Incomplete, fmt.Errorf("things that do not carry over: %d; see the lines that begin with \"left out\"", len(r.omitted)))
	}
	return nil
}
