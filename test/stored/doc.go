// Package stored guards the promise that what users have stored with a release
// opens, whole, in every later one. testdata has a directory for each format, with
// the data of a single node, its backup, and the data of a cluster. Each was written
// once, by that format's first release, and is never written again.
//
// A story writes some kinds of state through real clients, and later finds them
// through real clients. Its check must go on holding for the fixtures that exist, so
// tell a new story in place of changing what an old one writes.
package stored
