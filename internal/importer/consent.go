package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/policy"
)

// A change is what an import would do to a policy or a grant of something that the target has.
type change struct{ what, from, to string }

func (c change) String() string { return fmt.Sprintf("%s from %.200s to %.200s", c.what, c.from, c.to) }

// changesOf compares the values that the target has with those that it is to get.
func changesOf(ours, theirs values) (changes []change) {
	for _, row := range carried {
		if from, to := compact(ours[row]), compact(theirs[row]); to != "" && from != to {
			if from == "" || from == row.Unset {
				from = "none"
			}
			changes = append(changes, change{row.Name, from, to})
		}
	}
	return changes
}

// grantChanges compares lists by name, in any order.
func grantChanges(what string, ours, theirs map[string][]string) (changes []change) {
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		from, to := slices.Sorted(slices.Values(ours[name])), slices.Sorted(slices.Values(theirs[name]))
		if !slices.Equal(from, to) {
			changes = append(changes, change{fmt.Sprintf("%s %q", what, name), fmt.Sprintf("%q", from), fmt.Sprintf("%q", to)})
		}
	}
	return changes
}

// consent lists changes. It refuses them if they would hold over own, unless the user
// has allowed that. own is empty if there is no topic that is the target's own.
func (im *importer) consent(subject string, changes []change, own string) error {
	if len(changes) > 0 && own != "" && !im.OverridePolicies {
		var all []string
		for _, c := range changes {
			all = append(all, c.String())
		}
		return fmt.Errorf("the target has %s of its own, for which an import would change %s; make both sides agree, or give --override-policies",
			own, strings.Join(all, ", and "))
	}
	for _, c := range changes {
		im.report.change(im.DryRun, subject, c.String())
	}
	return nil
}

// consentToNamespace is for one that the target has already.
func (im *importer) consentToNamespace(ctx context.Context, ns names.Namespace, policies values, theirs, ours namespaceData) (err error) {
	on, present := onNamespace(ns), values{}
	var doc policy.Document
	if err := im.target.Get(ctx, on.path, &doc); err != nil {
		return err
	}
	for row := range policies {
		if present[row], err = on.in(ctx, im.target, doc, row); err != nil {
			return err
		}
	}
	changes := slices.Concat(changesOf(present, policies),
		grantChanges("the grant to", ours.Auth.Namespace, theirs.Auth.Namespace),
		grantChanges("the roles of subscription", ours.Auth.Subscriptions, theirs.Auth.Subscriptions))
	var own string
	if len(changes) > 0 && !im.OverridePolicies {
		if own, err = im.ownTopic(ctx, ns); err != nil {
			return err
		}
	}
	return im.consent(on.name, changes, own)
}

// ownTopic names one of the target's that no import has taken, or that clients have written to since.
func (im *importer) ownTopic(ctx context.Context, ns names.Namespace) (string, error) {
	for _, domain := range names.Domains {
		for _, suffix := range []string{"/partitioned", ""} {
			var listed []string
			if err := im.target.Get(ctx, topicsPath(domain, ns)+suffix, &listed); err != nil {
				return "", err
			}
			for _, text := range listed {
				name, err := names.ParseTopic(text)
				if err != nil {
					return "", err
				}
				whole, _ := name.Parent()
				properties, err := im.propertiesOf(ctx, whole)
				_, taken := properties[policiesProperty]
				if taken && domain == names.Persistent && suffix == "" {
					_, _, err = (&partition{importer: im, name: name}).readBookmark(ctx)
				}
				if err != nil && !errors.Is(err, errForeign) {
					return "", err
				} else if err != nil || !taken {
					return "the topic " + whole.Local, nil
				}
			}
		}
	}
	return "", nil
}

// policiesProperty is the property of a topic that an import has taken, and holds a memo.
const policiesProperty = "geminga.import.policies"

// A memo keeps the target's own policies, by name, while an import has them lifted.
type memo struct {
	Lifted bool            `json:"lifted"`
	Own    policy.Document `json:"own,omitempty"`
}

func (m memo) property() map[string]string {
	return map[string]string{policiesProperty: string(policy.Encode(m))}
}

// consentToTopic is for one that the target has already. It returns those of its own policies
// that an import lifts, as they were before any did.
func (im *importer) consentToTopic(ctx context.Context, name names.Topic, theirs values) (policy.Document, error) {
	properties, err := im.propertiesOf(ctx, name)
	if err != nil {
		return nil, err
	}
	var earlier memo
	own := "this topic"
	if text, taken := properties[policiesProperty]; taken {
		if own, err = "", json.Unmarshal([]byte(text), &earlier); err != nil {
			return nil, fmt.Errorf("the target's property %s has been changed (%w); delete that topic", policiesProperty, err)
		}
	}
	on, ours, kept := onTopic(name), values{}, policy.Document{}
	for _, row := range carried {
		if lifted[row] == nil && theirs[row] == nil {
			continue
		}
		if ours[row], err = on.get(ctx, im.target, row, ""); err != nil {
			return nil, err
		}
		if lifted[row] == nil {
			continue
		}
		if earlier.Lifted && compact(ours[row]) == string(lifted[row]) {
			ours[row] = earlier.Own[row.Name]
		}
		if ours[row] != nil {
			kept[row.Name] = ours[row]
		}
	}
	return kept, im.consent(on.name, changesOf(ours, theirs), own)
}
