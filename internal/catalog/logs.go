package catalog

import (
	"slices"
	"strconv"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// A Log says that a bundle's log has been created.
type Log struct {
	Bundle names.Bundle
	// FirstKeepers start with an empty copy. A bundle that began with data has none.
	FirstKeepers []string
	// Nonce is its creator's, and tells it from any other made for the same bundle.
	Nonce string
}

func logKey(b names.Bundle) string { return strconv.FormatUint(uint64(b.Number), 10) }

func logOf(l *records.Log) Log {
	return Log{Bundle: l.GetBundle().In(l.GetNamespace()), FirstKeepers: slices.Clone(l.GetFirstKeepers()), Nonce: l.GetNonce()}
}

// Log finds a bundle's log.
func (v *View) Log(b names.Bundle) (Log, bool) {
	l := v.logs.get(logKey(b))
	return logOf(l), l != nil
}

// Logs lists all logs, those of bundles that are gone included.
func (v *View) Logs() (logs []Log) {
	for l := range v.logs.under("") {
		logs = append(logs, logOf(l))
	}
	return logs
}

// RecordLog records a log that has been created. An earlier record stands.
type RecordLog struct{ Log Log }

func (c RecordLog) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	b := c.Log.Bundle
	if _, recorded := v.Log(b); recorded {
		return &records.CatalogChange{}, nil
	}
	l := &records.Log{
		Name: logKey(b), Namespace: b.Namespace, Bundle: records.BundleOf(b), FirstKeepers: slices.Clone(c.Log.FirstKeepers), Nonce: c.Log.Nonce,
	}
	// Whoever asks may have missed a split, whose children must not start empty.
	if _, _, err := v.findBundle(b); err != nil && len(l.FirstKeepers) > 0 {
		return nil, fault.New(fault.Unavailable, "bundle %s has just been split or deleted; try again", b.Range)
	}
	return &records.CatalogChange{Logs: []*records.Log{l}}, nil
}

// ForgetLog records that the log of a bundle that is gone has been deleted.
type ForgetLog struct{ Bundle names.Bundle }

func (c ForgetLog) decide(*View, time.Time) (*records.CatalogChange, error) {
	return &records.CatalogChange{RemovedLogs: []string{logKey(c.Bundle)}}, nil
}
