package admin

import (
	"log/slog"
	"net/http"

	"github.com/geminga-mq/geminga/cluster"
	"github.com/geminga-mq/geminga/internal/archive"
	"github.com/geminga-mq/geminga/internal/auth"
	"github.com/geminga-mq/geminga/internal/broker"
	"github.com/geminga-mq/geminga/internal/dlq"
	"github.com/geminga-mq/geminga/internal/identity"
	"github.com/geminga-mq/geminga/internal/names"
	"github.com/geminga-mq/geminga/internal/observe"
	"github.com/geminga-mq/geminga/internal/workers"
)

// Config says which node to serve.
type Config struct {
	Broker      *broker.Broker
	Addresses   broker.Addresses
	Workers     *workers.Service
	DeadLetters *dlq.Office
	Archive     *archive.Archive
	// Member is nil on a single node.
	Member   *cluster.Member
	Observer *observe.Observer
	// Metrics is nil if they are off.
	Metrics http.Handler
	// Ready returns why the node takes no clients, or nil.
	Ready    func() error
	Verifier *identity.Verifier
	// Hosts are the names that requests may be addressed to, besides localhost,
	// addresses and those of the node's certificate.
	Hosts []string
	// Log gets a line for each change.
	Log *slog.Logger
}

type server struct {
	Config
	mux   *http.ServeMux
	rules map[string]auth.Rule // by pattern
}

// New returns the handler of all routes.
func New(cfg Config) http.Handler {
	s := newServer(cfg)
	return plusAsSpace(s.oldRoutes(s.mux))
}

func newServer(cfg Config) *server {
	s := &server{Config: cfg, mux: http.NewServeMux(), rules: map[string]auth.Rule{}}
	s.routeNode()
	s.handle("GET /api/v1/whoami", auth.Public, s.whoami)
	s.routeObserver()
	s.routeProfiles()
	s.routeConsole()
	s.routeCluster()
	s.routeArchive()
	s.routeBackup()
	s.routeClusters()
	s.routeBrokers()
	s.routeSettings()
	s.routeProperties()
	s.routeBundles()
	s.routeSweeps()
	s.routeKeyed()
	s.routeDeadLetters()
	s.routeTenants()
	s.routeTransactions()
	s.routeNamespaces()
	s.routePolicies()
	s.routeGroups()
	s.routePermissions()
	s.routeSchemas()
	for _, domain := range names.Domains {
		s.routeTopics(domain)
		s.routeSubscriptions(domain)
		s.routeCompaction(domain)
		s.routeBacklogs(domain)
		s.routePeeks(domain)
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, noRoute(r)) })
	return s
}
