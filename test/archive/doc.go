// Package archive checks each kind of archive under real processes: a cluster of
// five that loses a node, a real S3 server that goes away, and a node that is killed
// while it archives. Its benchmark compares reads from the archive with local ones.
//
// The tests need the build tag "process", and SeaweedFS's weed, on the PATH or named
// by the variable WEED. make test-archive runs them.
//
// It is a part of Geminga's tests and no API.
package archive
