package names

import "strings"

const (
	changeEvents    = "__change_events"
	heartbeatPrefix = "__healthcheck-"
)

// Importer is the name of the producer that `geminga import` sends through.
const Importer = "geminga-import"

// System is the namespace of the topics that belong to no tenant.
var System = Namespace{Tenant: "pulsar", Local: "system"}

// Coordinators is the partitioned topic that clients look transaction coordinators
// up by. Each partition is a coordinator, and stores no message.
var Coordinators = Topic{Domain: Persistent, Namespace: System, Local: "transaction_coordinator_assign"}

// Coordinates reports whether t is Coordinators or one of its partitions.
func (t Topic) Coordinates() bool {
	whole, _ := t.Parent()
	return whole == Coordinators
}

// ChangeEvents returns the topic that records changes to a namespace's policies.
func ChangeEvents(ns Namespace) Topic {
	return Topic{Domain: Persistent, Namespace: ns, Local: changeEvents}
}

// Heartbeat returns the topic that a node checks its health on.
func Heartbeat(node string) Topic {
	return Topic{Domain: Persistent, Namespace: System, Local: heartbeatPrefix + node}
}

// System reports whether the node keeps t for its own use. Such a topic is in no
// list, matches no pattern, and takes no client's sends.
func (t Topic) System() bool {
	whole, _ := t.Parent()
	return t.Domain == Persistent && (whole.Local == changeEvents || whole == Coordinators || t.Namespace == System && strings.HasPrefix(t.Local, heartbeatPrefix))
}
