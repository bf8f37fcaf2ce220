package main

import (
	"bytes"
	_ "embed"
	"slices"
	"strings"
	"text/template"
)

// Lengths in the chart, in pixels.
const (
	chartTop, chartLeft = 34, 290
	chartLine, chartGap = 22, 14
	chartLongest        = 400
)

//go:embed chart.svg.tmpl
var chartText string

var chartTemplate = template.Must(template.New("chart").Parse(chartText))

type chartPanel struct {
	Title string
	Y     int
	Bars  []chartBar
}

type chartBar struct {
	Title, Value            string
	Ours                    bool
	Y                       int
	Length, Least, Greatest float64
}

// chart draws the rates of the contests between brokers, each on its own scale.
func (r report) chart() ([]byte, error) {
	page := struct {
		Machine      string
		Left, Height int
		Panels       []chartPanel
	}{Machine: r.Machine, Left: chartLeft, Height: chartTop}
	for _, held := range r.Results {
		if bars := held.bars(); len(bars) > 0 && !held.AgainstFirst {
			page.Panels = append(page.Panels, chartPanel{Title: held.Title, Y: page.Height, Bars: bars})
			page.Height += (1+len(bars))*chartLine + chartGap
		}
	}
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, page)
	return svg.Bytes(), err
}

func (r result) bars() (bars []chartBar) {
	drawn := slices.DeleteFunc(slices.Clone(r.Series), func(s series) bool {
		return strings.HasPrefix(s.Name, "disk") || len(s.values(rateFigure)) == 0
	})
	var greatest float64
	for _, s := range drawn {
		greatest = max(greatest, slices.Max(s.values(rateFigure)))
	}
	for i, s := range drawn {
		rates, scale := s.values(rateFigure), chartLongest/greatest
		bars = append(bars, chartBar{
			Title: s.Title, Value: grouped(medianOf(rates), 0), Ours: strings.HasPrefix(s.Name, "geminga"), Y: (1 + i) * chartLine,
			Length: medianOf(rates) * scale, Least: slices.Min(rates) * scale, Greatest: slices.Max(rates) * scale,
		})
	}
	return bars
}
