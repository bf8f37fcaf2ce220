package node

import (
	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/internal/config"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/persistence"
	"github.com/geminga-mq/geminga/topics"
)

// openArchive comes before any bundle runs, and startArchive once there is a catalog.
func (n *life) openArchive(store *persistence.Store) (*archive.Archive, error) {
	a, err := archive.New(archive.Config{
		Settings: n.cfg.Archive, DataDir: n.cfg.Node.DataDir, Journal: store,
		Memory: divide(n.cfg.Node.Memory).cache, Interval: n.cfg.Broker.SweepInterval, Log: n.log,
	})
	if err == nil {
		n.onStop(a.Close)
	}
	return a, err
}

func (n *life) startArchive(p *parts) {
	var cluster archive.Cluster
	if p.member != nil {
		cluster = p.member
	}
	p.archive.Start(p.broker.Catalog, cluster)
	// Again, so that its work ends before the parts that it uses do.
	n.onStop(p.archive.Close)
}

func archiveSettings(a config.Archive) topics.ArchiveSettings {
	settings := topics.ArchiveSettings{Place: archive.PlaceOf(a), Rule: policy.OffloadRule{Age: a.After, Size: int64(a.HotSize)}}
	if a.HotSize == 0 {
		settings.Rule.Size = -1
	}
	return settings
}
