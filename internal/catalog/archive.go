package catalog

import (
	"cmp"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/records"
)

// maxHolds is how many holds on the archive there may be at once.
const maxHolds = 64

// Archive returns the folder of the site's objects, and the name of its claim to
// them. Both are empty until something has been archived.
func (v *View) Archive() (id, owner string) { return v.archive.GetId(), v.archive.GetOwner() }

// ArchiveHeld reports whether deleting objects is forbidden.
func (v *View) ArchiveHeld(now time.Time) bool {
	for _, until := range v.archive.GetHolds() {
		if until > now.UnixMilli() {
			return true
		}
	}
	return false
}

func (v *View) nextArchive() *records.ArchiveSite {
	return proto.CloneOf(cmp.Or(v.archive, &records.ArchiveSite{}))
}

// NameArchive gives the archive its folder, unless it has one. With Anew it
// forgets that one, its claim and its holds.
type NameArchive struct {
	ID   string
	Anew bool
}

func (c NameArchive) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if c.Anew {
		return &records.CatalogChange{Archive: &records.ArchiveSite{Id: c.ID}}, nil
	}
	site := v.nextArchive()
	site.Id = cmp.Or(site.Id, c.ID)
	return &records.CatalogChange{Archive: site}, nil
}

// ClaimArchive replaces the site's claim, if that is still the one that it Was.
type ClaimArchive struct{ Was, Owner string }

func (c ClaimArchive) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	site := v.nextArchive()
	if site.Owner == c.Was {
		site.Owner = c.Owner
	}
	return &records.CatalogChange{Archive: site}, nil
}

// HoldArchive forbids deleting objects for a time, in place of the holder's last hold.
type HoldArchive struct {
	Holder string
	For    time.Duration
}

func (c HoldArchive) decide(v *View, now time.Time) (*records.CatalogChange, error) {
	site := v.nextArchive()
	holds := map[string]int64{}
	maps.Copy(holds, site.Holds)
	holds[c.Holder] = now.Add(c.For).UnixMilli()
	maps.DeleteFunc(holds, func(_ string, until int64) bool { return until <= now.UnixMilli() })
	if site.Holds = holds; len(holds) > maxHolds {
		return nil, fault.New(fault.InUse, "%d backups hold the archive; wait for one to end", maxHolds)
	}
	return &records.CatalogChange{Archive: site}, nil
}
