// Package backup writes, checks and restores backups. It is a part of the node
// and no API.
//
// A backup is one stream of checksummed sections, made of a [cluster.Cut]. It is
// whole only with its last section, which holds a digest of all before it. A
// restore makes a single node's directory, which no node starts in until that
// digest has matched. docs/backup.md has the format.
package backup
