package catalog

import (
	"time"

	"github.com/geminga-mq/geminga/internal/fault"
	"github.com/geminga-mq/geminga/internal/records"
)

// A MemberState says what part a node plays in its cluster.
type MemberState = records.Member_State

// The states of a member. The last two are final.
const (
	Active   = records.Member_STATE_ACTIVE
	Draining = records.Member_STATE_DRAINING
	Removed  = records.Member_STATE_REMOVED
	Purged   = records.Member_STATE_PURGED
)

// A Member is a data directory that has joined the cluster.
type Member struct {
	ID, Name string
	State    MemberState
}

// Members lists all that the cluster has ever had.
func (v *View) Members() (members []Member) {
	for m := range v.members.under("") {
		members = append(members, Member{ID: m.Name, Name: m.NodeName, State: m.State})
	}
	return members
}

// Found forgets the members and logs of any cluster that the data has been in.
type Found struct{}

func (Found) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	change := &records.CatalogChange{}
	for m := range v.members.under("") {
		change.RemovedMembers = append(change.RemovedMembers, m.Name)
	}
	for l := range v.logs.under("") {
		change.RemovedLogs = append(change.RemovedLogs, l.Name)
	}
	return change, nil
}

// Admit adds a member. It replaces one of the same name, whose disk is gone.
type Admit struct{ ID, Name string }

func (c Admit) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	if v.members.get(c.ID) != nil {
		return &records.CatalogChange{}, nil
	}
	members := []*records.Member{{Name: c.ID, NodeName: c.Name}}
	for m := range v.members.under("") {
		if m.NodeName == c.Name && m.State < Removed {
			members = append(members, &records.Member{Name: m.Name, NodeName: m.NodeName, State: Removed})
		}
	}
	return &records.CatalogChange{Members: members}, nil
}

// SetMemberState changes a member's state, unless that would bring it back.
type SetMemberState struct {
	ID    string
	State MemberState
}

func (c SetMemberState) decide(v *View, _ time.Time) (*records.CatalogChange, error) {
	m := v.members.get(c.ID)
	if m == nil || m.State >= Removed && c.State < m.State {
		return nil, fault.New(fault.NotFound, "node %s is no member of the cluster", c.ID)
	}
	return &records.CatalogChange{Members: []*records.Member{{Name: m.Name, NodeName: m.NodeName, State: c.State}}}, nil
}
