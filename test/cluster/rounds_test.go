//go:build process

package cluster

import "testing"

// An owner that writes has its node lead the bundle's stream, so the node that is
// killed has the topic, the catalog and that leadership.
func TestKillTheNodeThatOwnsEverything20Times(t *testing.T) {
	t.Parallel()
	f := found(t, 1, nil)
	l := f.load(1)
	for range 20 {
		victim := f.catalogOwner()
		if b := f.settled()[0]; b.Owner != victim.Name() {
			f.move(b, victim)
			l.resumes()
		}
		f.awaitSafeToStop(victim)
		f.kill(victim)
		l.resumes()
		f.startAll()
	}
	l.audit()
}
