package config

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/geminga-mq/geminga/internal/reload"
)

// The kinds of Archive.
const (
	ArchiveNone    = "none"
	ArchiveDir     = "dir"
	ArchiveS3      = "s3"
	ArchiveCluster = "cluster"
)

// A segment must fit into one message of JetStream.
const maxSegmentSize = 8 * MiB

// Archive is where closed ledgers move to, and when.
type Archive struct {
	Kind string `mapstructure:"kind"`
	Dir  string `mapstructure:"dir"`
	// A ledger moves After its last entry, or once it and the newer ones of its
	// topic have more than HotSize, unless that is 0. Policies override both.
	After   time.Duration `mapstructure:"after"`
	HotSize Size          `mapstructure:"hot_size"`
	// SegmentSize is the most of a ledger that goes into one object.
	SegmentSize Size `mapstructure:"segment_size"`
	// AuditInterval is how often all objects are listed, to find those that nothing needs.
	AuditInterval time.Duration `mapstructure:"audit_interval"`
	S3            S3            `mapstructure:"s3"`
}

// S3 is a bucket of an S3-compatible store. Nothing is taken from the environment
// of a cloud, and no endpoint is assumed.
type S3 struct {
	Endpoint  string `mapstructure:"endpoint"`
	Region    string `mapstructure:"region"`
	Bucket    string `mapstructure:"bucket"`
	Prefix    string `mapstructure:"prefix"`
	AccessKey string `mapstructure:"access_key" secret:"true"`
	// SecretKeyFile is the alternative to SecretKey.
	SecretKey     string `mapstructure:"secret_key" secret:"true"`
	SecretKeyFile string `mapstructure:"secret_key_file"`
}

// ReadSecretKey returns SecretKey, or what SecretKeyFile holds.
func ReadSecretKey(s S3) (string, error) {
	if s.SecretKeyFile == "" {
		return s.SecretKey, nil
	}
	text, err := reload.File(s.SecretKeyFile)
	if err != nil {
		return "", Unreadable("archive.s3.secret_key_file", s.SecretKeyFile, err)
	}
	return strings.TrimSpace(string(text)), nil
}

func (c Config) validateArchive() error {
	a := c.Archive
	err := cmp.Or(
		atLeast("archive.after", a.After, 0),
		atLeast("archive.hot_size", a.HotSize, 0),
		between("archive.segment_size", a.SegmentSize, KiB, maxSegmentSize),
		atLeast("archive.audit_interval", a.AuditInterval, time.Millisecond),
	)
	switch a.Kind {
	case ArchiveDir:
		return cmp.Or(err,
			check(strings.TrimSpace(a.Dir) != "", "archive.dir", a.Dir, "want a directory's path, since archive.kind is dir"),
			check(!strings.HasPrefix(a.Dir, "~"), "archive.dir", a.Dir, `want a path without "~", which only a shell expands`))
	case ArchiveS3:
		return cmp.Or(err, a.S3.validate())
	case ArchiveCluster:
		return cmp.Or(err, check(Clustered(c.Cluster), "archive.kind", a.Kind, "want dir or s3 on a single node, or else cluster.peers"))
	}
	return err
}

var (
	bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	keyPrefix  = regexp.MustCompile(`^([\w-][\w.-]*/?)*$`)
)

func (s S3) validate() error {
	u, err := url.Parse(s.Endpoint)
	bare := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && strings.TrimSuffix(s.Endpoint, "/") == u.Scheme+"://"+u.Host
	shown := any(s.Endpoint)
	if strings.ContainsAny(s.Endpoint, "@?") {
		shown = nil // It may hold a password.
	}
	hasSecret := s.SecretKey != "" || s.SecretKeyFile != ""
	_, unreadable := ReadSecretKey(s)
	return cmp.Or(
		check(bare, "archive.s3.endpoint", shown, "want http:// or https:// and a host, with no user and no path"),
		check(s.Region != "", "archive.s3.region", s.Region, "want the bucket's region"),
		check(bucketName.MatchString(s.Bucket), "archive.s3.bucket", s.Bucket, "want the name of a bucket: 3 to 63 of a-z, 0-9, dots and hyphens"),
		check(keyPrefix.MatchString(s.Prefix), "archive.s3.prefix", s.Prefix, "want a path such as geminga/east"),
		check(s.SecretKey == "" || s.SecretKeyFile == "", "archive.s3.secret_key_file", shownPath(s.SecretKeyFile), "want either it or archive.s3.secret_key, not both"),
		check((s.AccessKey != "") == hasSecret, "archive.s3.access_key", nil, "want it together with archive.s3.secret_key or secret_key_file, or none of them"),
		unreadable,
	)
}
