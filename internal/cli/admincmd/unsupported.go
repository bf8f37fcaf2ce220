package admincmd

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/geminga-mq/geminga/internal/cli"
)

// unsupported lists the flags that only pulsar-admin has. If they were merely
// unknown, pflag would read -ssm as -s with the value "sm".
var unsupported = []struct {
	commands *regexp.Regexp
	// flags has the spellings of each, the long one first.
	flags  []string
	wayOut string
}{
	{commands(`topicPolicies .*`), []string{"--global -g"}, "set the policy in each cluster"},
	{commands(`topicPolicies .*-subscription-dispatch-rate`), []string{"--subscription -s"}, "the rate holds for each subscription of the topic"},
	{commands(`.* set-persistence`), []string{"--ml-storage-class -c"}, "there is one kind of storage"},
	{
		commands(`.* set-offload-policies`), []string{"--aws-id -i", "--aws-secret -s", "--s3-role -ro --ro", "--s3-role-session-name -rsn"},
		"credentials belong in the node's archive.s3 settings",
	},
	{commands(`namespaces split-bundle`), []string{"--bundle-type -bt", "--split-boundaries -sb"}, "use --bundle and --split-algorithm-name"},
	{commands(`topics delete`), []string{"--regex -r", "--from-file"}, "delete each topic by its name"},
	{commands(`topics update-partitioned-topic`), []string{"--update-local-only -ulo"}, "leave it out"},
	{commands(`topics analyze-backlog`), []string{"--position -p"}, "an analysis starts at the backlog's first entry"},
	{commands(`topics peek-messages`), []string{"--show-server-marker -ssm", "--transaction-isolation-level -til"}, "leave it out"},
	{commands(`transactions (transaction-buffer|pending-ack)-stats`), []string{"--low-water-mark -l"}, "coordinator-stats shows the marks"},
	{commands(`transactions transaction-buffer-stats`), []string{"--segment-stats -s"}, "a topic's transactions have no snapshots of their own"},
	{commands(`clusters delete`), []string{"--all -a"}, "delete the tenants first"},
	{commands(`clusters (create|update)`), []string{
		"--proxy-url", "--proxy-protocol", "--listener-name", "--cluster-config-file", "--tls-allow-insecure", "--tls-enable-keystore",
		"--tls-trust-store", "--tls-trust-store-type", "--tls-trust-store-pwd", "--tls-key-store", "--tls-key-store-type", "--tls-key-store-pwd",
		"--tls-key-filepath", "--tls-certs-filepath", "--tls-factory-plugin", "--tls-factory-plugin-params",
	}, "--help lists the ways to reach a cluster"},
}

func commands(pattern string) *regexp.Regexp { return regexp.MustCompile(` admin ` + pattern + `$`) }

// A refusal is an unsupported flag's long name, and what to do without it.
type refusal struct{ name, wayOut string }

// refusals returns those of a command, by each spelling.
func refusals(cmd *cobra.Command) map[string]refusal {
	all := map[string]refusal{}
	for _, row := range unsupported {
		if !row.commands.MatchString(cmd.CommandPath()) {
			continue
		}
		for _, names := range row.flags {
			spelt := strings.Fields(names)
			for _, spelling := range spelt {
				all[spelling] = refusal{spelt[0], row.wayOut}
			}
		}
	}
	return all
}

// explainUnsupported takes pflag's error for a command line that Respell has seen.
func explainUnsupported(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if r, listed := refusals(cmd)["--"+unknown.GetSpecifiedName()]; listed {
			return cli.Usage("pulsar-admin's %s is not supported; %s", r.name, r.wayOut)
		}
	}
	return err
}
