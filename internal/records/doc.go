// Package records is the generated code of the events and snapshots that actors
// keep in the journal. Rebuild it with "make generate". It is a part of the
// node and no API.
package records
