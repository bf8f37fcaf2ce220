package catalog

import (
	"slices"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/records"
)

// A NamedBundle is a bundle and the name of its namespace.
type NamedBundle struct {
	names.Bundle
	Of string
}

// Bundles lists every namespace's bundles.
func (v *View) Bundles() []NamedBundle {
	var bundles []NamedBundle
	for ns := range v.namespaces.under("") {
		for _, b := range ns.Bundles {
			bundles = append(bundles, NamedBundle{b.In(ns.Id), ns.Name})
		}
	}
	return bundles
}

// BundlesIn lists the bundles of the namespace that has the given id, if any has.
func (v *View) BundlesIn(namespace uint32) (bundles []names.Bundle) {
	for _, b := range v.namespaceOf(namespace).GetBundles() {
		bundles = append(bundles, b.In(namespace))
	}
	return bundles
}

// Children lists what a bundle is being split into, if it is.
func (v *View) Children(b names.Bundle) (children []names.Bundle) {
	for _, stored := range v.namespaceOf(b.Namespace).GetBundles() {
		if stored.Number == b.Number {
			for _, child := range stored.Children {
				children = append(children, child.In(b.Namespace))
			}
		}
	}
	return children
}

// NameOf returns what operators know a bundle by.
func (v *View) NameOf(b names.Bundle) string {
	if b == Bundle {
		return "catalog"
	}
	return v.namespaceOf(b.Namespace).GetName() + "/" + b.Range.String()
}

// Splitting lists the bundles that have Children.
func (v *View) Splitting() (parents []names.Bundle) {
	for ns := range v.namespaces.under("") {
		for _, b := range ns.Bundles {
			if len(b.Children) > 0 {
				parents = append(parents, b.In(ns.Id))
			}
		}
	}
	return parents
}

// Lists reports whether a bundle has been neither split nor deleted.
func (v *View) Lists(b names.Bundle) bool {
	return slices.ContainsFunc(v.namespaceOf(b.Namespace).GetBundles(), func(stored *records.Bundle) bool { return stored.Number == b.Number })
}

func (v *View) namespaceOf(id uint32) *records.Namespace {
	ns, _ := v.namespaceIDs.Get(&records.Namespace{Id: id})
	return ns
}

// BundleOf returns the bundle that a topic is in, or would be.
func (v *View) BundleOf(name names.Topic) (names.Bundle, error) {
	ns, hash := v.namespaces.get(name.Namespace.String()), name.Hash()
	for _, stored := range ns.GetBundles() {
		if b := stored.In(ns.Id); b.Range.Contains(hash) {
			return b, nil
		}
	}
	return names.Bundle{}, errNoNamespaceFor(name)
}

// Numbered reports whether the view is recent enough to know of a bundle.
func (v *View) Numbered(b names.Bundle) bool { return b.Number <= v.counters.Bundle }

// findBundle returns a copy of a bundle's namespace that may be changed, and the
// bundle's index in it.
func (v *View) findBundle(b names.Bundle) (*records.Namespace, int, error) {
	ns := v.namespaceOf(b.Namespace)
	if i := slices.IndexFunc(ns.GetBundles(), func(stored *records.Bundle) bool { return stored.Number == b.Number }); i >= 0 {
		return &records.Namespace{Name: ns.Name, Id: ns.Id, Bundles: slices.Clone(ns.Bundles)}, i, nil
	}
	return nil, 0, fault.New(fault.NotFound, "bundle %s no longer exists; list the namespace's bundles again", b.Range)
}

// PlanSplit numbers the two bundles that are to take Bundle's place, the second
// beginning at At. An earlier plan stands.
type PlanSplit struct {
	Bundle names.Bundle
	At     uint32
}

func (c PlanSplit) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	ns, i, err := v.findBundle(c.Bundle)
	switch r := c.Bundle.Range; {
	case err != nil:
		return nil, err
	case len(ns.Bundles[i].Children) > 0:
		return &records.CatalogChange{}, nil
	case c.At <= r.Lo || c.At >= r.Hi:
		return nil, fault.New(fault.Invalid, "bundle %s cannot be split at 0x%08x; choose a place within it", r, c.At)
	case len(ns.Bundles) >= names.MaxBundles || v.counters.Bundle+2 > names.MaxBundleNumber:
		return nil, fault.New(fault.NotAllowed, "namespace %s can have no more bundles: the limits are %d each, and %d ever in a cluster",
			ns.Name, names.MaxBundles, names.MaxBundleNumber)
	}
	owner, _, _ := strings.Cut(ns.Name, "/")
	tenant, err := v.charge(owner, 2)
	if err != nil {
		return nil, err
	}
	counters, parent := v.nextCounters(), records.BundleOf(c.Bundle)
	parent.Children = []*records.Bundle{
		{Number: counters.Bundle + 1, Lo: parent.Lo, Hi: c.At},
		{Number: counters.Bundle + 2, Lo: c.At, Hi: parent.Hi},
	}
	counters.Bundle, ns.Bundles[i] = counters.Bundle+2, parent
	return &records.CatalogChange{Tenants: []*records.Tenant{tenant}, Namespaces: []*records.Namespace{ns}, Counters: counters}, nil
}

// FinishSplit puts a bundle's planned children in its place.
type FinishSplit struct{ Bundle names.Bundle }

func (c FinishSplit) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	ns, i, err := v.findBundle(c.Bundle)
	if err != nil || len(ns.Bundles[i].Children) == 0 {
		return &records.CatalogChange{}, err
	}
	ns.Bundles = slices.Replace(ns.Bundles, i, i+1, ns.Bundles[i].Children...)
	return &records.CatalogChange{Namespaces: []*records.Namespace{ns}}, nil
}
