package archive

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/geminga-mq/geminga/internal/config"
)

// maxObject is more than a segment of the largest message has.
const maxObject = int64(2 * config.MessageSizeLimit)

// A bucket is a store in S3.
type bucket struct {
	client       minio.Core
	name, prefix string
	closeIdle    func()
}

func openBucket(settings config.S3) (*bucket, error) {
	endpoint, err := url.Parse(settings.Endpoint)
	if err != nil {
		return nil, err
	}
	secret, err := config.ReadSecretKey(settings)
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	// With keys and a region given, the client asks nobody else for either. Our
	// callers try again themselves, and report why meanwhile.
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(settings.AccessKey, secret, ""), Region: settings.Region,
		Secure: secure, Transport: transport, MaxRetries: 2,
	})
	if err != nil {
		return nil, fmt.Errorf("archive.s3.endpoint: %w", err)
	}
	prefix := settings.Prefix
	if prefix != "" {
		prefix = path.Clean(prefix) + "/"
	}
	return &bucket{minio.Core{Client: client}, settings.Bucket, prefix, transport.CloseIdleConnections}, nil
}

func (b *bucket) put(ctx context.Context, name string, object []byte) error {
	// One request leaves no parts behind, and the store checks it against its MD5.
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(object), int64(len(object)),
		minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true, DisableContentSha256: true})
	return err
}

func (b *bucket) get(ctx context.Context, name string) ([]byte, error) {
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, errMissing
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	// With this much room the buffer never grows.
	object := bytes.NewBuffer(make([]byte, 0, min(max(info.Size, 0), maxObject)+bytes.MinRead))
	_, err = object.ReadFrom(io.LimitReader(body, maxObject))
	return object.Bytes(), err
}

func (b *bucket) remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}

func (b *bucket) list(ctx context.Context, folder string, visit func(name string) error) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + folder + "/", Recursive: true}) {
		if object.Err != nil {
			return object.Err
		}
		if err := visit(strings.TrimPrefix(object.Key, b.prefix)); err != nil {
			return err
		}
	}
	return ctx.Err()
}
