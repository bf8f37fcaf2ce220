package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A report is all that a run measured, and the form of its JSON.
type report struct {
	Machine string   `json:"machine"`
	Results []result `json:"cases"`
}

// A result is the outcome of one contest.
type result struct {
	Name         string   `json:"name"`
	Title        string   `json:"title"`
	AgainstFirst bool     `json:"against_first,omitempty"`
	Series       []series `json:"systems"`
}

// A series is one contender's samples, by round.
type series struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Samples []sample `json:"rounds"`
}

// save writes the files that the options ask for.
func (r report) save(o options) error {
	if o.json != "" {
		text, err := json.MarshalIndent(r, "", " ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(o.json, append(text, '\n'), 0o644); err != nil {
			return err
		}
	}
	if o.chart == "" {
		return nil
	}
	svg, err := r.chart()
	if err != nil {
		return err
	}
	return os.WriteFile(o.chart, svg, 0o644)
}

// replay prints and saves earlier reports as one. A later file's case replaces an earlier one's.
func replay(o options) error {
	var all report
	for file := range strings.SplitSeq(o.from, ",") {
		text, err := os.ReadFile(file)
		if err == nil {
			err = all.merge(text)
		}
		if err != nil {
			return fmt.Errorf("-from %s: %w; give a file that -json wrote", file, err)
		}
	}
	fmt.Println(all.Machine)
	for _, held := range all.Results {
		fmt.Print(held.table())
	}
	return all.save(o)
}

func (r *report) merge(text []byte) error {
	var other report
	if err := json.Unmarshal(text, &other); err != nil {
		return err
	}
	if len(other.Results) == 0 {
		return errors.New("it has no cases")
	}
	r.Machine = other.Machine
	for _, held := range other.Results {
		uneven := func(s series) bool { return len(s.Samples) == 0 || len(s.Samples) != len(held.Series[0].Samples) }
		if len(held.Series) == 0 || slices.ContainsFunc(held.Series, uneven) {
			return fmt.Errorf("the case %q lacks rounds", held.Name)
		}
		if i := slices.IndexFunc(r.Results, func(old result) bool { return old.Name == held.Name }); i >= 0 {
			r.Results[i] = held
		} else {
			r.Results = append(r.Results, held)
		}
	}
	return nil
}
