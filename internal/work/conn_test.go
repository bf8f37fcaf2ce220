package work

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestHeartbeatsKeepAnIdleStreamAndSilenceEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		a, b := NewConn(near, 10), NewConn(far, 10)
		time.AfterFunc(10*silence, func() { _ = a.Write([]byte("late")) })
		var frame string
		keep := func(data []byte) error { frame = string(data); return nil }
		require.NoError(t, b.Read(keep))
		require.Equal(t, "late", frame)
		a.Close()
		b.Close()

		near, _ = net.Pipe()
		require.ErrorIs(t, NewConn(near, 10).Read(keep), errSilent)
	})
}

func TestAClientTurnsToTheNextNode(t *testing.T) {
	serve := func(status int, body string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	client := func(urls ...string) *Client {
		return &Client{URLs: urls, Transport: &http.Transport{DisableKeepAlives: true}}
	}
	starting := serve(http.StatusServiceUnavailable, `{"reason": "starting"}`)
	state, err := client(starting, serve(http.StatusOK, `{"hasState": true, "version": 3}`)).Get(t.Context(), "a", "k")
	require.NoError(t, err)
	require.EqualValues(t, 3, state.Version)

	for address, passing := range map[string]bool{starting: true, serve(http.StatusNotFound, "<html>"): false} {
		_, err := client(address).Join(t.Context(), &Declaration{Actor: "a"})
		refusal := new(Refusal)
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, passing, refusal.Passing)
	}
}

func TestAResultOverALimitIsNamed(t *testing.T) {
	large := make([]byte, maxState)
	emits := func(n int, payload []byte) (list []*Emit) {
		for range n {
			list = append(list, &Emit{Payload: payload})
		}
		return list
	}
	require.NoError(t, (&Result{State: &State{Data: large}, Emits: emits(maxEmits, nil)}).Check(1))
	for want, r := range map[string]*Result{
		"spread it over more keys": {State: &State{Data: append(large, 0)}},
		"give it a name":           {Timers: []*Timer{{Due: 1}}},
		"broker.max_message_size":  {Emits: emits(1, bytes.Repeat(large, 2))},
		"emit fewer":               {Emits: emits(maxEmits+1, nil)},
		"emit less":                {Emits: emits(6, large)},
		"shorten them":             {Failure: &Failure{Cause: string(large)}},
	} {
		require.ErrorContains(t, r.Check(2*maxState), want)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x02ab"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if frame, err := readFrame(bytes.NewReader(data), 16); err == nil {
			require.LessOrEqual(t, frame.Len(), 16)
			require.Equal(t, string(data[4:4+int(data[3])]), frame.String())
		}
	})
}
