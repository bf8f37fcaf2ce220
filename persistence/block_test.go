package persistence

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/geminga-mq/geminga/internal/entry"
)

func TestBlockKeepsEveryFieldOfItsEntries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := entry.Position(rapid.Uint32().Draw(t, "first"))
		var block []entry.Entry
		for i, h := range rapid.SliceOfN(rapid.Make[entry.Header](), 1, 5).Draw(t, "headers") {
			data := filled(rapid.IntRange(0, 200).Draw(t, "size"), byte(i))
			block = append(block, entry.Entry{Position: first + entry.Position(i), Header: h, Data: data})
		}

		got, err := decodeBlock(appendBlock(nil, block), block[len(block)-1].Position)

		require.NoError(t, err)
		require.Equal(t, block, got)
	})
}

func TestDamagedBlockIsRefused(t *testing.T) {
	for name, value := range map[string][]byte{
		"empty":                      {},
		"torn header":                {0, 2, 0},
		"torn data":                  {0, 2, 0, 0, 4, 'x'},
		"negative length":            {0, 2, 0, 0, 1},
		"unknown flag":               {flagEnd, 2, 0, 0, 0},
		"it begins before the first": appendBlock(nil, span(0, 2, 1)),
	} {
		_, err := decodeBlock(value, 0)
		require.ErrorIs(t, err, errBadBlock, name)
	}
}

func FuzzBlock(f *testing.F) {
	seed := span(0, 2, 3)
	seed[1].Header = entry.Header{Batch: true, DeliverAt: 5, Chunk: entry.Chunk{Message: 1, Count: 2}}
	f.Add(appendBlock(nil, seed), uint64(1))
	f.Add([]byte{flagChunk, 0x80}, uint64(0))
	f.Fuzz(func(t *testing.T, value []byte, last uint64) {
		block, err := decodeBlock(value, entry.Position(last))
		if err != nil {
			require.ErrorIs(t, err, errBadBlock)
			return
		}
		require.Equal(t, entry.Position(last), block[len(block)-1].Position)
		require.LessOrEqual(t, block[0].Position, entry.Position(last))
		again, err := decodeBlock(appendBlock(nil, block), entry.Position(last))
		require.NoError(t, err)
		require.Equal(t, block, again)
	})
}
