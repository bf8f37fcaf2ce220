package catalog

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/persistence"
)

func TestAChangeOfPolicyConcernsOnlyTheTopicsUnderIt(t *testing.T) {
	v := newView()
	do := func(c Command) {
		change, err := c.decide(v, time.Time{})
		require.NoError(t, err)
		change.Version = v.version + 1
		v.apply(change)
	}
	topic := func(local string) names.Topic {
		return names.Topic{Domain: names.Persistent, Namespace: names.Default, Local: local}
	}
	concerned := func(c SetPolicy) (locals []string) {
		since := v.version
		do(c)
		// A node that starts from a snapshot must find the same.
		restored, err := replay(persistence.History{Snapshot: v.snapshot()})
		require.NoError(t, err)
		for _, b := range restored.Bundles() {
			require.Greater(t, restored.PolicyVersion(b.Namespace), since)
			require.Empty(t, restored.Concerned(b.Bundle, v.version))
			for _, incarnation := range restored.Concerned(b.Bundle, since) {
				ref, _ := restored.Incarnation(incarnation)
				require.Equal(t, b.Bundle, ref.Bundle)
				locals = append(locals, ref.Name.Local)
			}
		}
		return locals
	}
	do(Seed{Cluster: "c", Bundles: 4})
	do(CreateTopic{Name: topic("a"), Partitions: 2})
	do(CreateTopic{Name: topic("ab")})
	ttl, value := policy.MessageTTL.Name, []byte("5")

	require.ElementsMatch(t, []string{"a-partition-0", "a-partition-1"}, concerned(SetPolicy{Holder{Topic: topic("a")}, ttl, value}))
	require.Empty(t, concerned(SetPolicy{OnNamespace(names.Default), policy.MaxProducers.Name, value}))
	require.Len(t, concerned(SetPolicy{OnNamespace(names.Default), ttl, value}), 3)
	require.Len(t, concerned(SetPolicy{Holder{Topic: topic("a")}, ttl, nil}), 2, "a removal is a change too")
}

// A child runs from the seal on, before the catalog lists it. A single node's
// parent runs for a moment after the catalog has ceased to.
func TestAChangeOfPolicyConcernsABundleThatIsNotListedAmidASplit(t *testing.T) {
	v, name := seeded(t), topicNamed("t")
	parent := v.BundlesIn(1)[0]
	runAll(t, v, CreateTopic{Name: name}, PlanSplit{Bundle: parent, At: name.Hash()},
		SetPolicy{OnNamespace(names.Default), policy.MessageTTL.Name, []byte("5")})
	topic, err := v.Topic(name)
	require.NoError(t, err)
	children, want := v.Children(parent), []uint64{topic.Key.Incarnation}

	require.Empty(t, v.Concerned(children[0], 0))
	require.Equal(t, want, v.Concerned(children[1], 0))
	runAll(t, v, FinishSplit{Bundle: parent})
	require.Equal(t, want, v.Concerned(parent, 0))
}
