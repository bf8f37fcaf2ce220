package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/entry"
	"github.com/geminga-mq/geminga/internal/importer/link"
	"github.com/geminga-mq/geminga/internal/policy"
)

// sourceProperty is the property of a partition that holds the identity of its source.
const sourceProperty = "geminga.import.source"

var errOtherSource = errors.New("the target's was imported from another topic of this name; delete the target's")

// An identity is what tells a source's partition from another of its name, apart from its entries.
type identity struct {
	Address string `json:"address"`
	// Cluster is shown only to a superuser, and Created, in milliseconds, only by newer brokers.
	Cluster string `json:"cluster,omitempty"`
	Created int64  `json:"created,omitempty"`
}

func (a identity) String() string { return string(policy.Encode(a)) }

// differs passes over what either does not know.
func (a identity) differs(b identity) bool {
	return a.Address != b.Address ||
		a.Cluster != "" && b.Cluster != "" && a.Cluster != b.Cluster ||
		a.Created > 0 && b.Created > 0 && a.Created != b.Created
}

// identify returns the part of an identity that all the source's partitions share.
func (im *importer) identify(ctx context.Context) (identity, error) {
	var settings struct{ ClusterName string }
	err := getIfAny(ctx, im.source, "/admin/v2/brokers/configuration/runtime", &settings)
	if err != nil && !rest.Refused(err, http.StatusForbidden) && !rest.Refused(err, http.StatusUnauthorized) {
		return identity{}, fmt.Errorf("read the name of the source's cluster: %w", err)
	}
	return identity{Address: strings.TrimRight(im.From, "/"), Cluster: settings.ClusterName}, nil
}

// recognise checks that the source lets a reader in, and that it is the one which the bookmark
// speaks of. Another's entries before the bookmark would be skipped, and its acks misapplied.
func (p *partition) recognise(ctx context.Context, b bookmark) error {
	witnessed := p.theirs.holds(b.origin)
	if b.origin != entry.Earliest && !witnessed {
		if err := p.recogniseByName(ctx, b.origin); err != nil {
			return err
		}
	}
	if p.theirs.entries == 0 && !p.theirs.compacted {
		return nil
	}
	at, err := p.source.broker(ctx, p.name)
	if err != nil {
		return err
	}
	reader, err := p.readSource(ctx, at, b.origin, false)
	if err != nil {
		return err
	}
	defer reader.Close()
	if !witnessed {
		return nil
	}
	switch e, err := reader.Only(readTime); {
	case err != nil && !errors.Is(err, link.ErrQuiet):
		return err
	case err == nil && e.ID == b.origin && e.Metadata.GetPublishTime() == b.published:
		return nil
	}
	now, err := readLog(ctx, p.source, p.name)
	switch {
	case err != nil:
		return err
	case !now.holds(b.origin):
		return again("the source has just trimmed %s", b.origin)
	}
	return errOtherSource
}

// recogniseByName is for a source that does not store the entry that was copied last.
func (p *partition) recogniseByName(ctx context.Context, origin entry.ID) error {
	if !p.theirs.mayHaveTrimmed(origin) {
		return errOtherSource
	}
	properties, err := p.propertiesOf(ctx, p.name)
	text, recorded := properties[sourceProperty]
	if err != nil || !recorded {
		return err
	}
	if first := (identity{}); json.Unmarshal([]byte(text), &first) != nil || first.differs(p.identity) {
		return fmt.Errorf("the target's was imported from %.300s, and this is %s, which lacks the entry that was copied last; "+
			"delete the target's, or if both are one topic, its property %s", text, p.identity, sourceProperty)
	}
	return nil
}

func (p *partition) recordIdentity(ctx context.Context) error {
	properties, err := p.propertiesOf(ctx, p.name)
	if err != nil || properties[sourceProperty] == p.identity.String() {
		return err
	}
	return p.putProperties(ctx, topicPath(p.name), map[string]string{sourceProperty: p.identity.String()})
}
