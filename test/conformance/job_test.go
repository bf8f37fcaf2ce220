package main

import (
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAPrintedPassCounts(t *testing.T) {
	const pass = "--- PASS: TestSend (0.01s)\n"
	require.NoError(t, judge("TestSend", "=== RUN   TestSend\n"+pass+"PASS\n", nil))

	exit := errors.New("exit status 2")
	for _, c := range []struct {
		output  string
		exitErr error
		want    string
	}{
		{pass, exit, "exit status 2"},
		{"panic: test timed out after 3m0s\n", exit, "time limit"},
		{"testing: warning: no tests to run\nPASS\n", nil, "no such test"},
		{"--- SKIP: TestSend (0.00s)\nPASS\n", nil, "skipped"},
		{pass + "    --- SKIP: TestSend/batched (0.00s)\nPASS\n", nil, "skipped"},
		{"--- PASS: TestSendAsync (0.01s)\nPASS\n", nil, "PASS line"},
		{"=== RUN   TestSend\n", nil, "PASS line"},
	} {
		require.ErrorContains(t, judge("TestSend", c.output, c.exitErr), c.want, c.output)
	}
}

func TestATakenPortIsRefused(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	require.ErrorContains(t, checkPortsFree([]int{listener.Addr().(*net.TCPAddr).Port}), "is taken")
}
