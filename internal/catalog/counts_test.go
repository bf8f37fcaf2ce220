package catalog

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
	"github.com/geminga-mq/geminga/persistence"
)

func limited(t *testing.T, topics int) *View {
	v := seeded(t)
	require.NoError(t, run(v, SetPolicy{OnNamespace(names.Default), policy.MaxTopics.Name, []byte(strconv.Itoa(topics))}))
	return v
}

func TestTheCountOfTopicsFollowsGrowthDeletionAndRestarts(t *testing.T) {
	v := limited(t, 4)
	require.NoError(t, run(v, CreateTopic{Name: topicNamed("a"), Partitions: 2}))
	require.NoError(t, run(v, GrowTopic{Name: topicNamed("a"), Partitions: 3, Announce: true}))
	require.NoError(t, run(v, CreateTopic{Name: topicNamed("b")}))
	v, err := replay(persistence.History{Snapshot: v.snapshot()})
	require.NoError(t, err)
	require.ErrorContains(t, run(v, CreateTopic{Name: topicNamed("c")}), "may have 4 topics")

	b, err := v.Topic(topicNamed("b"))
	require.NoError(t, err)
	require.NoError(t, run(v, ForgetTopic{Incarnation: b.Key.Incarnation}))
	require.NoError(t, run(v, CreateTopic{Name: topicNamed("c")}))
	require.ErrorContains(t, run(v, CreateTopic{Name: topicNamed("d")}), "may have 4 topics")
}

func TestCreatingATopicDoesNotCostByThoseThatExist(t *testing.T) {
	allocations := func(existing int) float64 {
		v, n := limited(t, maxTopics), 0
		require.NoError(t, run(v, CreateTopic{Name: topicNamed("many"), Partitions: existing}))
		return testing.AllocsPerRun(20, func() {
			n++
			require.NoError(t, run(v, CreateTopic{Name: topicNamed(strconv.Itoa(n))}))
			v.clone()
		})
	}
	require.Less(t, allocations(5000), 1.5*allocations(500))
}
