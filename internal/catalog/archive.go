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

// A Claim is a site's right to change its archive.
type Claim struct {
	// Name is that of an object in the archive.
	Name string
	// A Shared claim is a cluster's: the node Host has made it, and it is Witnessed
	// once another has found it. Any other is that of the data directory Dir on Host.
	Shared, Witnessed bool
	Dir, Host         string
}

// Archive returns the folder of the site's objects, and its claim to them. Both are
// empty until something has been archived.
func (v *View) Archive() (id string, claim Claim) {
	a := v.archive
	return a.GetId(), Claim{a.GetOwner(), a.GetShared(), a.GetWitnessed(), a.GetDir(), a.GetHost()}
}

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

// ClaimArchive replaces the site's claim, if that still has the name that it Was.
type ClaimArchive struct {
	Was   string
	Claim Claim
}

func (c ClaimArchive) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	site := v.nextArchive()
	if site.Owner == c.Was {
		site.Owner, site.Shared, site.Witnessed, site.Dir, site.Host = c.Claim.Name, c.Claim.Shared, c.Claim.Witnessed, c.Claim.Dir, c.Claim.Host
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
