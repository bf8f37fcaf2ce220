package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/geminga-mq/geminga/test/nodeproc"
)

func (s *stage) scrape(n *nodeproc.Node) (map[string]*dto.MetricFamily, error) {
	text, err := s.call(n, http.MethodGet, "/metrics")
	if err != nil {
		return nil, err
	}
	return new(expfmt.TextParser).TextToMetricFamilies(bytes.NewReader(text))
}

// metrics returns the values of gauges or counters that have one series each.
func (s *stage) metrics(n *nodeproc.Node, names ...string) (values []float64, err error) {
	families, err := s.scrape(n)
	for _, name := range names {
		series := families[name].GetMetric()
		if len(series) != 1 {
			return nil, errors.Join(err, fmt.Errorf("%s has %d series of %s", n.Name(), len(series), name))
		}
		values = append(values, series[0].GetGauge().GetValue()+series[0].GetCounter().GetValue())
	}
	return values, err
}

// countObjects shows how much use a run has made of the archive.
func (s *stage) countObjects(n *nodeproc.Node) {
	families, _ := s.scrape(n) // A node that does not answer adds nothing.
	for _, series := range families["geminga_archive_objects_total"].GetMetric() {
		s.report.count(objectsTable, series.GetLabel()[0].GetValue(), int(series.GetCounter().GetValue()))
	}
}
