package policy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOffloadPoliciesOverrideTheNodesRule(t *testing.T) {
	node := OffloadRule{Age: time.Minute, Size: 100}
	for _, tt := range []struct {
		values map[string]string
		want   OffloadRule
	}{
		{nil, node},
		{map[string]string{"offload_threshold": "5"}, OffloadRule{Age: -1, Size: 5}},
		{map[string]string{"offload_threshold": "-1"}, OffloadRule{Age: -1, Size: -1}},
		{map[string]string{"offload_age": "0"}, OffloadRule{Age: 0, Size: -1}},
		{map[string]string{"offload_deletion_lag": "-7"}, OffloadRule{Age: time.Minute, Size: 100, Lag: -time.Millisecond}},
		{
			map[string]string{"offload_threshold": "5", "offload_age": "2", "offload": `{"managedLedgerOffloadThresholdInBytes": 0, "managedLedgerOffloadDeletionLagInMillis": 1000}`},
			OffloadRule{Age: 2 * time.Second, Size: 0, Lag: time.Second},
		},
	} {
		stored := map[string][]byte{}
		for name, value := range tt.values {
			stored[name] = []byte(value)
		}
		require.Equal(t, tt.want, OffloadRuleIn(Load(stored), node), tt.values)
	}
}

func TestAnOffloadPolicyMayNameOnlyTheNodesPlace(t *testing.T) {
	s3 := ArchivePlace{Kind: "s3", Bucket: "b", Region: "r", Endpoint: "https://e"}
	require.NoError(t, Offloading{Driver: "S3", Bucket: "b", Endpoint: "https://e/"}.Check(s3))
	for _, other := range []Offloading{{Driver: "filesystem"}, {Bucket: "x"}, {Region: "x"}, {Endpoint: "https://x"}, {Region: "r", AnyRegion: "x"}} {
		require.Error(t, other.Check(s3))
		require.NoError(t, other.Check(ArchivePlace{}))
	}
}
