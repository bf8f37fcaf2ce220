package records

import "github.com/geminga-mq/geminga/internal/names"

// BundleOf returns a bundle's record, which leaves out its namespace.
func BundleOf(b names.Bundle) *Bundle {
	return &Bundle{Number: b.Number, Lo: b.Range.Lo, Hi: b.Range.Hi}
}

// In returns the bundle that b describes in the namespace of the given id.
func (b *Bundle) In(namespace uint32) names.Bundle {
	return names.Bundle{Number: b.GetNumber(), Namespace: namespace, Range: names.Range{Lo: b.GetLo(), Hi: b.GetHi()}}
}
