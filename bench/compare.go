package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const rabbitName = "rabbitmq"

// compare holds the chosen contests. It prints and saves each as it ends.
func compare(ctx context.Context, o options) error {
	var absent error
	if o.rabbitMQ, absent = exec.LookPath(o.rabbitMQ); absent == nil {
		o.rabbitMQ, absent = filepath.Abs(o.rabbitMQ)
	}
	chosen, err := choose(contests(o), o.cases, o.systems)
	if err != nil {
		return err
	}
	all := report{Machine: fmt.Sprintf("%s/%s, %d CPUs", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())}
	fmt.Printf("%s; each figure is the median (least–greatest) of %d\n", all.Machine, o.rounds)
	for _, c := range chosen {
		if i := slices.IndexFunc(c.contenders, func(c contender) bool { return c.name == rabbitName }); i >= 0 && absent != nil {
			fmt.Printf("\n%s: RabbitMQ is skipped: %v; put it on the PATH, or give -rabbitmq\n", c.name, absent)
			if c.contenders = slices.Delete(c.contenders, i, i+1); len(c.contenders) == 0 {
				continue
			}
		}
		held, err := c.hold(ctx, o)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		all.Results = append(all.Results, held)
		fmt.Print(held.table())
		if err := all.save(o); err != nil {
			return err
		}
	}
	return nil
}

// choose keeps what the lists name. A case is named in full or by its part
// before a hyphen. An empty list of systems names all.
func choose(all []contest, cases, systems string) (chosen []contest, err error) {
	var knownCases, knownSystems []string
	for _, c := range all {
		family, _, _ := strings.Cut(c.name, "-")
		knownCases = append(knownCases, family, c.name)
		if !listed(cases, family) && !listed(cases, c.name) {
			continue
		}
		c.contenders = slices.DeleteFunc(c.contenders, func(c contender) bool {
			knownSystems = append(knownSystems, c.name)
			return systems != "" && !listed(systems, c.name)
		})
		if len(c.contenders) > 0 {
			chosen = append(chosen, c)
		}
	}
	if err = checkNames("-cases", cases, knownCases); err == nil && systems != "" {
		err = checkNames("-systems", systems, knownSystems)
	}
	return chosen, err
}

func listed(list, name string) bool { return slices.Contains(strings.Split(list, ","), name) }

func checkNames(flag, list string, known []string) error {
	slices.Sort(known)
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: %q is unknown; choose from %s", flag, name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

// hold turns the order of the contenders from round to round.
func (c contest) hold(ctx context.Context, o options) (result, error) {
	held := result{Name: c.name, Title: c.title, AgainstFirst: c.againstFirst}
	for _, who := range c.contenders {
		held.Series = append(held.Series, series{Name: who.name, Title: who.title})
	}
	for round := range o.rounds {
		for turn := range c.contenders {
			i, j, began := (round+turn)%len(c.contenders), c.job, time.Now()
			who := c.contenders[i]
			if o.profiles != "" {
				j.profile = filepath.Join(o.profiles, c.name+"."+who.name)
			}
			limited, cancel := context.WithTimeout(ctx, o.limit)
			got, err := who.measure(limited, j)
			cancel()
			if err != nil {
				return held, fmt.Errorf("round %d of %s: %w", round+1, who.name, err)
			}
			held.Series[i].Samples = append(held.Series[i].Samples, got)
			fmt.Fprintf(os.Stderr, "%s, round %d, %s: done in %.1f s\n", c.name, round+1, who.name, time.Since(began).Seconds())
		}
	}
	return held, nil
}
