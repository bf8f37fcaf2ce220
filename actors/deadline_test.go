package actors

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALazyDeadlineEndsAsAnEagerOneWould(t *testing.T) {
	type ends struct{ parent, own func() }
	for name, c := range map[string]struct {
		end  func(ends)
		want error
	}{
		"by time":            {func(ends) { time.Sleep(time.Minute) }, context.DeadlineExceeded},
		"by its parent":      {func(e ends) { e.parent() }, context.Canceled},
		"by cancel":          {func(e ends) { e.own() }, context.Canceled},
		"by cancel, earlier": {func(e ends) { e.own(); time.Sleep(time.Hour) }, context.Canceled},
	} {
		for _, watched := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				parent, cancelParent := context.WithCancel(context.WithValue(t.Context(), stepKey{}, name))
				defer cancelParent()
				lazy := &lazyDeadline{parent: parent, deadline: time.Now().Add(time.Minute)}
				deadline, ok := lazy.Deadline()
				require.True(t, ok)
				require.Equal(t, time.Minute, time.Until(deadline))
				ctx := context.Context(lazy)
				if watched {
					child, cancel := context.WithCancel(lazy)
					defer cancel()
					require.NoError(t, child.Err())
					ctx = child
				}
				c.end(ends{cancelParent, lazy.cancel})
				synctest.Wait()
				require.Equal(t, c.want, context.Cause(ctx), name)
				require.Equal(t, c.want, ctx.Err(), name)
				require.Equal(t, name, ctx.Value(stepKey{}))
				<-ctx.Done()
			})
		}
	}
}
