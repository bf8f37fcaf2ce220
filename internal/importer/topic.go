package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/geminga-mq/geminga/internal/cli/rest"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

type topic struct {
	name        names.Topic
	partitioned bool
	// grants are on the topic, or on one of its partitions.
	grants map[names.Topic]roleGrants
	// sent adds up all tries.
	sent *tally
}

// A plan is all that is read of a topic before anything is written.
type plan struct {
	topic
	// count and present are the partitions at the source and at the target. They are
	// 0 for a topic that has none, and present is -1 if there is no such topic.
	count, present int
	partitions     []*partition
	properties     map[string]string
	policies       values
	// kept are the target's own policies that are to be lifted.
	kept    policy.Document
	schemas []schemaData
}

type partitionsData struct {
	Partitions int               `json:"partitions"`
	Properties map[string]string `json:"properties,omitempty"`
}

func (im *importer) copyTopic(ctx context.Context, t topic) error {
	p, err := im.plan(ctx, t)
	if err == nil {
		err = im.createTopic(ctx, p)
	}
	if err == nil && !im.DryRun {
		err = im.fill(ctx, p)
	}
	if err != nil {
		return err
	}
	subscriptions := map[string]bool{}
	for _, part := range p.partitions {
		if im.DryRun {
			part.count(part.theirs.entries, part.theirs.size)
		}
		for _, sub := range part.subscriptions {
			subscriptions[sub.name] = true
		}
	}
	verb := "copied"
	if im.DryRun {
		verb = "would copy"
	}
	im.report.finish(verb, t.name.String(), fmt.Sprintf("%s, %s, %s", t.sent,
		english.Plural(len(subscriptions), "subscription", ""), english.Plural(len(p.schemas), "schema", "")))
	return nil
}

func (im *importer) plan(ctx context.Context, t topic) (p plan, err error) {
	p.topic = t
	if err := im.countPartitions(ctx, &p); err != nil {
		return p, err
	}
	if t.name.Domain == names.Persistent {
		for i := range max(p.count, 1) {
			part := &partition{importer: im, name: t.name, sent: t.sent}
			if t.partitioned {
				part.name = t.name.Partition(i)
			}
			p.partitions = append(p.partitions, part)
		}
	}
	if err := im.each(ctx, p.partitions, (*partition).survey); err != nil {
		return p, err
	}
	// After the survey, so that it has the version of every entry up to the noted ends.
	if p.schemas, err = im.readSchemas(ctx, t.name); err != nil {
		return p, err
	}
	if t.name.Domain == names.Persistent {
		if err := getIfAny(ctx, im.source, topicPath(t.name)+"/properties", &p.properties); err != nil {
			return p, err
		}
		maps.DeleteFunc(p.properties, func(key, _ string) bool {
			return key == bookmarkProperty || key == sourceProperty || key == policiesProperty
		})
	}
	if p.policies, err = im.topicPolicies(ctx, onTopic(t.name)); err == nil && p.present >= 0 {
		p.kept, err = im.consentToTopic(ctx, t.name, p.policies)
	}
	return p, err
}

func (im *importer) countPartitions(ctx context.Context, p *plan) error {
	var theirs, ours partitionsData
	path := topicPath(p.name)
	if p.partitioned {
		if err := im.source.Get(ctx, path+"/partitions", &theirs); err != nil {
			return err
		}
		if theirs.Partitions < 1 || theirs.Partitions > names.MaxPartitions {
			return fmt.Errorf("it has %d partitions, and a topic may have 1 to %d", theirs.Partitions, names.MaxPartitions)
		}
	}
	// The count is 0 for a topic that is missing too, so another route tells which.
	err := im.target.Get(ctx, path+"/properties", nil)
	if rest.Refused(err, http.StatusNotFound) {
		p.count, p.present = theirs.Partitions, -1
		return nil
	} else if err == nil {
		err = im.target.Get(ctx, path+"/partitions", &ours)
	}
	if p.count, p.present = theirs.Partitions, ours.Partitions; err == nil && (p.present > p.count || p.present == 0 && p.count > 0) {
		return fmt.Errorf("it has %d partitions at the source and %d at the target; delete the target's", p.count, p.present)
	}
	return err
}

// createTopic also gives it all that is not in the way of the copy.
func (im *importer) createTopic(ctx context.Context, p plan) (err error) {
	// A new topic has its memo from the start, so that it is never taken for the target's own.
	on, properties := onTopic(p.name), memo{Lifted: true, Own: p.kept}.property()
	maps.Copy(properties, p.properties)
	switch {
	case p.present < 0 && p.partitioned:
		err = im.target.write(ctx, http.MethodPut, on.path+"/partitions", partitionsData{p.count, properties})
	case p.present < 0:
		err = im.target.write(ctx, http.MethodPut, on.path, properties)
	case p.present < p.count:
		err = im.target.write(ctx, http.MethodPost, on.path+"/partitions", p.count)
	}
	if err == nil && p.present >= 0 {
		err = im.putProperties(ctx, on.path, properties)
	}
	for name, grants := range p.grants {
		if err == nil {
			err = im.grant(ctx, name.String(), topicPath(name), grants)
		}
	}
	if err != nil {
		return err
	}
	harmless := maps.Clone(p.policies)
	maps.DeleteFunc(harmless, func(row *policy.Row, _ json.RawMessage) bool { return lifted[row] != nil })
	return im.setPolicies(ctx, on, harmless)
}

// fill leaves the policies lifted if it fails, which keeps all that the next try needs.
func (im *importer) fill(ctx context.Context, p plan) error {
	on := onTopic(p.name)
	if err := im.lift(ctx, on); err != nil {
		return err
	}
	numbers, err := im.uploadSchemas(ctx, p.name, p.schemas)
	if err != nil {
		return err
	}
	err = im.each(ctx, p.partitions, func(part *partition, ctx context.Context) error { return part.fill(ctx, numbers) })
	if err != nil {
		return err
	}
	return im.restore(ctx, on, p.policies, p.kept)
}

// each runs a step on partitions, which share the slots with those of all other topics.
func (im *importer) each(ctx context.Context, partitions []*partition, step func(*partition, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(im.Parallel)
	for _, part := range partitions {
		group.Go(func() error {
			if err := im.slots.Acquire(ctx, 1); err != nil {
				return err
			}
			defer im.slots.Release(1)
			err := step(part, ctx)
			if _, i := part.name.Parent(); err != nil && i >= 0 {
				return fmt.Errorf("partition %d: %w", i, err)
			}
			return err
		})
	}
	return group.Wait()
}
