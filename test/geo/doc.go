// Package geo tests geo-replication between sites of real processes, whose links it
// cuts. Run it with `make test-geo`. Its benchmark gives the replication lag:
//
//	go test -tags process -run '^$' -bench Lag ./test/geo
package geo
