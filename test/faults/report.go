package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/geminga-mq/geminga/test/faults/history"
)

// The tables of a report.
const (
	faultsTable     = "Faults that took effect"
	changesTable    = "Changes among them"
	damageTable     = "Damage, by file and end"
	momentsTable    = "Damage, by moment and end"
	operationsTable = "Operations checked"
	objectsTable    = "Archived objects, since each node's last start"
	syncsTable      = "Confirmations traced"
	errorsTable     = "Errors that the nodes logged"
	violationsTable = "Violations"
)

// maxShown is how many violations of each rule are printed.
const maxShown = 3

// A report is what a run has done and found.
type report struct {
	// Counts are by table and row.
	Counts     map[string]map[string]int `json:"counts"`
	Violations []history.Violation       `json:"violations"`
	// Error is what cut the run short.
	Error string `json:"error"`
}

func (r *report) count(table, row string, n int) {
	if r.Counts == nil {
		r.Counts = map[string]map[string]int{}
	}
	if r.Counts[table] == nil {
		r.Counts[table] = map[string]int{}
	}
	r.Counts[table][row] += n
}

func (r *report) object(v history.Violation) {
	if r.count(violationsTable, string(v.Rule), 1); r.Counts[violationsTable][string(v.Rule)] <= maxShown {
		r.Violations = append(r.Violations, v)
	}
}

func (r report) failure() (err error) {
	if r.Error != "" {
		err = errors.New(r.Error)
	}
	for _, v := range r.Violations {
		err = errors.Join(err, errors.New(v.String()))
	}
	return err
}

func sum(reports []report) (total report) {
	for _, r := range reports {
		for table, rows := range r.Counts {
			for row, n := range rows {
				total.count(table, row, n)
			}
		}
	}
	return total
}

func (r report) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, table := range []string{faultsTable, changesTable, damageTable, momentsTable, operationsTable, objectsTable, syncsTable, errorsTable, violationsTable} {
		rows, total := r.Counts[table], 0
		for _, n := range rows {
			total += n
		}
		if total == 0 {
			continue
		}
		fmt.Fprintf(w, "\n%s\t%d\n", table, total)
		for _, row := range slices.Sorted(maps.Keys(rows)) {
			fmt.Fprintf(w, "  %s\t%d\n", row, rows[row])
		}
	}
	_ = w.Flush() // There is nowhere else to say it.
}
