// Package names parses the names of tenants, namespaces, topics and
// subscriptions, and hashes topics into bundles. A name that it accepts works
// in every call, and each thing has exactly one canonical name. It is a part of
// the node and no API.
package names
