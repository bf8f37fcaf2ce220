package history

import "slices"

// A model is the keyed actor as it should be, given what its topic holds.
type model struct {
	// states has each key's state after each of its messages.
	states map[string][]State
	// emits counts what each key has emitted, and ids has those messages by their ids.
	emits map[string]int
	ids   map[string]Event
}

func (c *checker) checkStates(events []Event) {
	models := map[string]*model{} // by topic
	for _, e := range events {
		if e.Kind != Emitted && e.Kind != Queried {
			continue
		}
		if _, built := models[e.Topic]; !built {
			models[e.Topic] = c.modelOf(e.Topic)
		}
		switch m := models[e.Topic]; {
		case m == nil:
		case e.Kind == Emitted:
			c.checkEmit(m, e)
		default:
			c.checkQuery(m, e)
		}
	}
}

// modelOf takes the input from a subscription that has read all of it, which the other rules vouch for.
func (c *checker) modelOf(topic string) *model {
	i := slices.IndexFunc(c.read, func(s *subscription) bool { return s.topic == topic && s.drained })
	if i < 0 {
		c.object(Progress, "no subscription has read all of %s, so its actor cannot be judged", topic)
		return nil
	}
	m := &model{states: map[string][]State{}, emits: map[string]int{}, ids: map[string]Event{}}
	for _, input := range c.read[i].firsts {
		m.states[input.Key] = append(m.states[input.Key], m.last(input.Key).After(input.Digest))
	}
	return m
}

func (m *model) last(key string) State {
	if states := m.states[key]; len(states) > 0 {
		return states[len(states)-1]
	}
	return State{}
}

func (c *checker) checkEmit(m *model, e Event) {
	if first, again := m.ids[e.ID]; again {
		if first.Key != e.Key || first.State != e.State {
			c.object(NoReusedID, "emit %s is both %+v of %s and %+v of %s", e.ID, first.State, first.Key, e.State, e.Key)
		}
		return
	}
	states, n := m.states[e.Key], m.emits[e.Key]
	if n >= len(states) || states[n] != e.State {
		c.object(ExactState, "emit %d of %s is %+v, which its %d messages do not lead to", n+1, e.Key, e.State, len(states))
	}
	m.ids[e.ID], m.emits[e.Key] = e, n+1
}

func (c *checker) checkQuery(m *model, e Event) {
	if want := m.last(e.Key); e.State != want || m.emits[e.Key] != want.Count {
		c.object(ExactState, "%s ends as %+v after %d emits, and its messages lead to %+v", e.Key, e.State, m.emits[e.Key], want)
	}
}
