package mesh

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/actors/kit"
)

type (
	note struct {
		Text  string
		Count *int
		Flag  *bool
		Reply kit.PID
		Route []hop
		Via   *hop
	}
	hop struct{ PID kit.PID }
)

func cross(t *testing.T, msg any, translate func(kit.PID) kit.PID) any {
	c := NewCodec(note{}, &note{})
	var buf bytes.Buffer
	require.NoError(t, c.encode(&buf, msg))
	got, err := c.decode(kindOf(msg), buf.Bytes(), translate)
	require.NoError(t, err)
	return got
}

func TestEveryPIDInAMessageIsTranslated(t *testing.T) {
	at := func(address string) note {
		pid := func(id string) kit.PID { return kit.PID{Address: address, ID: id} }
		return note{Reply: pid("a"), Route: []hop{{pid("b")}, {pid("c")}}, Via: &hop{pid("d")}}
	}
	here := func(pid kit.PID) kit.PID { return kit.PID{Address: "here", ID: pid.ID} }
	require.Equal(t, at("here"), cross(t, at("there"), here))
	require.Equal(t, new(at("here")), cross(t, new(at("there")), here))
}

func TestZeroAbsentAndInvalidTextSurvive(t *testing.T) {
	for _, msg := range []note{{}, {Count: new(0), Flag: new(false), Via: &hop{}}, {Text: "\xff\x00", Route: []hop{}}} {
		require.Equal(t, msg, cross(t, msg, func(pid kit.PID) kit.PID { return pid }))
	}
}

func TestAFieldOfALaterReleaseIsSkipped(t *testing.T) {
	data, err := Encode(struct{ Text, Added string }{"a", "b"})
	require.NoError(t, err)
	var got note
	require.NoError(t, Decode(data, &got))
	require.Equal(t, note{Text: "a"}, got)
}

func TestWhatTheCodecDoesNotKnowIsRefused(t *testing.T) {
	c := NewCodec(note{})
	require.ErrorContains(t, c.encode(new(bytes.Buffer), hop{}), "mesh.hop cannot cross nodes")
	_, err := c.decode("mesh.hop", nil, nil)
	require.ErrorContains(t, err, "unknown to this version")
	_, err = c.decode("mesh.note", []byte{0xa1}, nil)
	require.ErrorContains(t, err, "read a mesh.note")
}
