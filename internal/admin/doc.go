// Package admin serves the node's HTTP routes: Pulsar's admin and lookup API,
// health checks, and the view of the actors. It is a part of the node and no API.
//
// admin.go lists the groups of routes, and routing.go has what every request passes.
// A write is answered only once it is durable. An error is {"reason": "..."}.
package admin
