// Package python checks a real node with Pulsar's official Python client, which
// wraps the C++ one and so shares no code with the Go client.
//
// The cases are in client_test.py; the Go test starts the node and runs them.
//
//	make test-python PYTHON=path/to/python
//
// The interpreter needs the package pulsar-client.
package python
