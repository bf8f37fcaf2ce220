package cluster

import "github.com/geminga-mq/geminga/internal/mesh"

// Gossip passes what any member tells under a name to hear, on every member. A
// piece of news may be lost, so tell only what is soon told again.
func Gossip[News any](m *Member, name string, hear func(News)) (tell func(News), err error) {
	subject := m.scope() + ".gossip." + name
	err = m.nats.Listen(subject, func(data []byte) {
		var news News
		if mesh.Decode(data, &news) == nil {
			hear(news)
		}
	})
	return func(news News) {
		data, err := mesh.Encode(news)
		if err == nil {
			err = m.nats.Publish(subject, data)
		}
		if err != nil {
			m.cfg.Log.Debug("news not sent", "name", name, "cause", err)
		}
	}, err
}
