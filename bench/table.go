package main

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A figure is a column of the tables whose samples have it.
type figure struct {
	title    string
	decimals int
	compared bool // A column of ratios follows it.
	value    func(sample) float64
}

var (
	rateFigure = figure{"Messages a second", 0, true, func(s sample) float64 { return s.Rate }}
	figures    = []figure{
		rateFigure,
		{"In the second half", 0, true, func(s sample) float64 { return s.LateRate }},
		{"Compactions", 0, false, func(s sample) float64 { return s.Compactions }},
		{"Receipt p50, ms", 2, true, func(s sample) float64 { return s.ReceiptP50 }},
		{"Receipt p99, ms", 2, true, func(s sample) float64 { return s.ReceiptP99 }},
		{"Delivery p50, ms", 2, true, func(s sample) float64 { return s.ArrivalP50 }},
		{"Delivery p99, ms", 2, true, func(s sample) float64 { return s.ArrivalP99 }},
		{"Server CPU, s a million", 1, false, func(s sample) float64 { return s.ServerCPU }},
		{"Client CPU, s a million", 1, false, func(s sample) float64 { return s.ClientCPU }},
		{"Consumers' lag, ms", 0, false, func(s sample) float64 { return s.Lag }},
		{"Ready, ms", 0, false, func(s sample) float64 { return s.Ready }},
		{"Idle memory, MB", 1, false, func(s sample) float64 { return s.IdleMemory }},
	}
)

// table returns Markdown, with a row for each contender.
func (r result) table() string {
	header, rows := []string{"System"}, make([][]string, len(r.Series))
	for i, s := range r.Series {
		rows[i] = []string{s.Title}
	}
	column := func(title string, decimals int, values func(row int) []float64) {
		cells := make([]string, len(rows))
		for i := range cells {
			cells[i] = spread(values(i), decimals)
		}
		if slices.Max(cells) == "" {
			return
		}
		header = append(header, title)
		for i := range rows {
			rows[i] = append(rows[i], cells[i])
		}
	}
	ratioTitle := "First ÷ this"
	if r.AgainstFirst {
		ratioTitle = "This ÷ first"
	}
	for _, f := range figures {
		column(f.title, f.decimals, func(row int) []float64 { return r.Series[row].values(f) })
		if f.compared {
			column(ratioTitle, 2, func(row int) []float64 { return r.ratios(row, f) })
		}
	}
	text := fmt.Sprintf("\n### %s\n\n| %s |\n|%s\n", r.Title, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows {
		text += "| " + strings.Join(row, " | ") + " |\n"
	}
	return text
}

// ratios are taken within each round, so that a slow minute of the machine weighs on both sides.
func (r result) ratios(row int, f figure) []float64 {
	over, under := r.Series[0].values(f), r.Series[row].values(f)
	if row == 0 || len(over) != len(under) {
		return nil
	}
	if r.AgainstFirst {
		over, under = under, over
	}
	for round := range over {
		over[round] /= under[round]
	}
	return over
}

// values returns nothing for a figure that was not measured.
func (s series) values(f figure) (values []float64) {
	for _, sample := range s.Samples {
		if value := f.value(sample); value > 0 {
			values = append(values, value)
		}
	}
	return values
}

// spread formats values as "median (min–max)".
func spread(values []float64, decimals int) string {
	switch len(values) {
	case 0:
		return ""
	case 1:
		return grouped(values[0], decimals)
	}
	return fmt.Sprintf("%s (%s–%s)", grouped(medianOf(values), decimals), grouped(slices.Min(values), decimals), grouped(slices.Max(values), decimals))
}

func medianOf(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// grouped sets commas between thousands.
func grouped(value float64, decimals int) string {
	return message.NewPrinter(language.English).Sprintf(fmt.Sprintf("%%.%df", decimals), value)
}
