package policy

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/geminga-mq/geminga/internal/fault"
)

func command(t *testing.T, name string) Command {
	t.Helper()
	for _, c := range Commands(OnNamespace) {
		if c.Name == name {
			return c
		}
	}
	require.FailNow(t, "no such command", name)
	return Command{}
}

type texts = map[string]string

func TestEveryRowIsWhole(t *testing.T) {
	for _, r := range Rows() {
		if string(Encode(r.fallback)) != "null" {
			_, err := r.decode(Encode(r.fallback))
			require.NoError(t, err, "the fallback of %s", r.Name)
		}
		for _, f := range r.Flags {
			require.LessOrEqual(t, len(f.Short), 1, "%s --%s", r.Name, f.Name)
			if f.Default != "" {
				_, err := f.syntax.parse(f.Default)
				require.NoError(t, err, "%s --%s", r.Name, f.Name)
			}
		}
	}
	for _, scope := range []Scope{OnNamespace, OnTopic, OnSubscription} {
		seen := map[string]bool{}
		for _, c := range Commands(scope) {
			require.False(t, seen[c.Name], "two commands are named %s", c.Name)
			seen[c.Name] = true
		}
	}
}

func TestCommandsMakePulsarsRequests(t *testing.T) {
	for _, tt := range []struct {
		command string
		given   texts
		want    string
	}{
		{"set-retention", texts{"size": "10G", "time": "3h"}, `POST retention? {"retentionTimeInMinutes":180,"retentionSizeInMB":10240}`},
		{"set-retention", texts{"size": "-1", "time": "30s"}, `POST retention? {"retentionTimeInMinutes":1,"retentionSizeInMB":-1}`},
		{"set-retention", texts{"size": "1GB", "time": "2w"}, `POST retention? {"retentionTimeInMinutes":20160,"retentionSizeInMB":954}`},
		{
			"set-backlog-quota", texts{"limit": "2G", "limitTime": "36000", "policy": "producer_request_hold"},
			`POST backlogQuota?backlogQuotaType=destination_storage {"limitSize":2147483648,"limitTime":36000,"policy":"producer_request_hold"}`,
		},
		{
			"set-backlog-quota", texts{"type": "message_age", "limitTime": "1m", "policy": "producer_exception"},
			`POST backlogQuota?backlogQuotaType=message_age {"limitSize":-1,"limitTime":60,"policy":"producer_exception"}`,
		},
		{"get-backlog-quotas", texts{"applied": "true"}, `GET backlogQuotaMap?applied=true `},
		{"remove-backlog-quota", nil, `DELETE backlogQuota?backlogQuotaType=destination_storage `},
		{"set-message-ttl", texts{"messageTTL": "120"}, `POST messageTTL? 120`},
		{"set-subscription-expiration-time", texts{"time": "90"}, `POST subscriptionExpirationTime? 90`},
		{"set-deduplication", texts{"disable": "true"}, `POST deduplication? false`},
		{"set-auto-topic-creation", texts{"enable": "true"}, `POST autoTopicCreation? {"allowAutoTopicCreation":true,"topicType":"non-partitioned"}`},
		{"set-auto-topic-creation", texts{"disable": "true", "type": "PARTITIONED"}, `POST autoTopicCreation? {"allowAutoTopicCreation":false,"topicType":"partitioned"}`},
		{"set-schema-compatibility-strategy", texts{"compatibility": "backward"}, `POST schemaCompatibilityStrategy? "BACKWARD"`},
		{"set-schema-autoupdate-strategy", texts{"compatibility": "FULL"}, `POST schemaAutoUpdateCompatibilityStrategy? "Full"`},
		{"set-schema-autoupdate-strategy", texts{"compatibility": "None"}, `POST schemaAutoUpdateCompatibilityStrategy? "AlwaysCompatible"`},
		{"set-schema-autoupdate-strategy", texts{"disabled": "true"}, `POST schemaAutoUpdateCompatibilityStrategy? "AutoUpdateDisabled"`},
		{
			"set-persistence", texts{"ml-mark-delete-max-rate": "0.5"},
			`POST persistence? {"bookkeeperEnsemble":2,"bookkeeperWriteQuorum":2,"bookkeeperAckQuorum":2,"managedLedgerMaxMarkDeleteRate":0.5}`,
		},
		{"set-clusters", texts{"clusters": "a,b"}, `POST replication? ["a","b"]`},
	} {
		req, err := command(t, tt.command).Request(tt.given)
		require.NoError(t, err, tt.command)
		require.Equal(t, tt.want, req.Method+" "+req.Path+"?"+req.Query.Encode()+" "+string(req.Body))
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, tt := range []struct {
		command string
		given   texts
		want    string
	}{
		{"set-retention", texts{"size": "10G"}, "give --time"},
		{"set-retention", texts{"size": "10G", "time": "0"}, "use -1 to lift a limit"},
		{"set-retention", texts{"size": "1,5G", "time": "1h"}, `--size is "1,5G": want a size`},
		{"set-retention", texts{"size": "1G", "time": "-3h"}, `--time is "-3h": want a time`},
		{"set-deduplication", nil, "give --enable or --disable"},
		{"set-deduplication", texts{"enable": "true", "disable": "true"}, "give only one of --enable or --disable"},
		{"set-backlog-quota", texts{"limitTime": "60", "policy": "producer_exception"}, "give --limit"},
		{"set-backlog-quota", texts{"limit": "1M", "policy": "drop"}, `policy "drop": use one of`},
		{"remove-backlog-quota", texts{"type": "size"}, "use destination_storage or message_age"},
	} {
		_, err := command(t, tt.command).Request(tt.given)
		require.ErrorIs(t, err, fault.Invalid)
		require.ErrorContains(t, err, tt.want)
	}
}

func TestAMisspeltFieldIsRefused(t *testing.T) {
	_, err := Retention.Parse([]byte(`{"retentionTime": -1, "retentionSize": -1}`))
	require.ErrorContains(t, err, `unknown field "retentionTime"`)
}

func TestTheNarrowerScopePrevails(t *testing.T) {
	namespace := MaxProducers.With(MessageTTL.With(Set{}, 60), 5)
	topic := Load(map[string][]byte{"message_ttl": []byte("0"), MaxProducers.Key("a/b"): []byte("1"), "from_a_later_release": []byte("{}")})
	applied := topic.Over(namespace)
	require.Zero(t, MessageTTL.In(applied))
	require.EqualValues(t, 5, MaxProducers.In(applied.For("a")))
	require.EqualValues(t, 1, MaxProducers.In(applied.For("a/b")))
	require.EqualValues(t, 60, MessageTTL.In(namespace), "a set never changes")
}

func TestADocumentGivesBackItsSet(t *testing.T) {
	set := PublishRate.With(AgeQuota.With(Retention.With(Set{}, Kept{Time: -1, MiB: 5}), Quota{-1, 9, EvictBacklog}), Inflow{Messages: 3})
	doc := set.Document("west")
	doc["bundles"] = []byte("4")
	stored, err := doc.Take("west")
	require.NoError(t, err)
	require.True(t, Load(stored).Equal(set))
	require.Equal(t, Document{"bundles": []byte("4")}, doc)

	_, err = set.Document("west").Take("east")
	require.ErrorContains(t, err, `publishMaxMessageRate has a value for "west"; use "east"`)
}

// What a row takes must read back as itself, or the catalog would hold a policy
// that nothing enforces.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1", "-1", "true", "3h", "10G", `"x"`, `{"limit":"10240","policy":"producer_exception"}`, `["Shared"]`, "1e30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, r := range Rows() {
			given := texts{}
			for _, flag := range r.Flags {
				given[flag.Name] = input
			}
			req, _ := Command{method: http.MethodPost, row: r}.Request(given)
			stored, _ := r.Parse([]byte(input))
			for _, value := range [][]byte{stored, req.Body} {
				if value != nil {
					again, err := r.Parse(value)
					require.NoError(t, err, r.Name)
					require.Equal(t, string(value), string(again), r.Name)
				}
			}
		}
	})
}
