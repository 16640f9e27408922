// Package bucket reaches S3, Google Cloud Storage and Azure through gocloud.dev/blob, and adds what
// that leaves to each provider: reads and writes that hold only for one version of an object,
// deadlines, and errors that say whether to try again and never hold a credential.
package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
)

const (
	// patience is how long a request may take, beyond the time to send its bytes at slowestUpload a second.
	patience      = 2 * time.Minute
	slowestUpload = 100 << 10
)

// Object is one version of an object or, in a listing, a folder.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	Folder   bool
	// Version changes whenever the bytes do. Checksum, where the store allows, changes only then.
	Version, Checksum string
}

// as converts to a provider's own type, as in gocloud.dev/blob.
type as = func(any) bool

// provider is what differs between the stores.
type provider interface {
	// dial returns a client, and whether it found no credentials.
	dial(ctx context.Context, name string) (_ *blob.Bucket, anonymous bool, _ error)
	prepareList(request as)
	// describe fills in the version and checksum from a listing's entry, an object's attributes or a reader.
	describe(object *Object, answer as)
	prepareRead(request as, version string)
	// prepareCondition readies a conditional write, and makes it fail unless it replaces the version, if one is given.
	prepareCondition(client, request as, version string) error
	// answer returns the HTTP status and the store's own code in an error, or 0.
	answer(err error) (status int, code string)
}

var providers = map[string]provider{
	"s3": amazon{}, "s3a": amazon{}, "s3n": amazon{}, "gs": google{},
	"abfss": azure{}, "abfs": azure{}, "wasbs": azure{}, "wasb": azure{},
}

// Bucket connects at its first use. It is safe for concurrent use and needs no closing.
type Bucket struct {
	provider     provider
	scheme, name string

	mutex     sync.Mutex
	client    *blob.Bucket
	anonymous bool
}

// buckets keeps one client, with its credentials and connections, for each bucket.
var buckets sync.Map

// At returns the bucket of a URL and the key in it, which is literal: nothing in it is unescaped.
func At(address string) (_ *Bucket, key string, _ error) {
	scheme, rest, _ := strings.Cut(address, "://")
	name, key, _ := strings.Cut(rest, "/")
	scheme = strings.ToLower(scheme)
	p, known := providers[scheme]
	switch {
	case !known:
		return nil, "", fmt.Errorf("%s:// is not supported; map it to a local folder under `mounts`", scheme)
	case strings.ContainsAny(name, ":?"):
		return nil, "", errors.New("a bucket's URL takes no credentials, port or options; set them in the environment")
	case name == "":
		return nil, "", errors.New("the URL names no bucket")
	case (p == azure{}) != strings.Contains(name, "@"):
		return nil, "", errors.New("write s3://bucket/path, gs://bucket/path or abfss://container@account.dfs.core.windows.net/path")
	}
	shared, _ := buckets.LoadOrStore(scheme+"://"+name, &Bucket{provider: p, scheme: scheme, name: name})
	return shared.(*Bucket), strings.Trim(key, "/"), nil
}

// URL returns the address of a key.
func (b *Bucket) URL(key string) string {
	return strings.TrimSuffix(b.scheme+"://"+b.name+"/"+key, "/")
}

func (b *Bucket) connect(ctx context.Context) (_ *blob.Bucket, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.client == nil {
		b.client, b.anonymous, err = b.provider.dial(ctx, b.name)
	}
	return b.client, err
}

// do makes one request within a time limit.
func (b *Bucket) do(ctx context.Context, limit time.Duration, request func(context.Context, *blob.Bucket) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	client, err := b.connect(limited)
	if err == nil {
		err = request(limited, client)
	}
	return b.explain(ctx, err)
}

// List returns what is directly in a folder or, if deep, every object below it. The root is "".
func (b *Bucket) List(ctx context.Context, folder string, deep bool) (objects []Object, _ error) {
	err := b.list(ctx, folder, deep, func(entry *blob.ListObject) {
		object := Object{Key: strings.TrimSuffix(entry.Key, "/"), Size: entry.Size, Modified: entry.ModTime, Folder: entry.IsDir}
		b.provider.describe(&object, entry.As)
		// Consoles and Hadoop leave empty objects that stand for folders.
		marker := !entry.IsDir && (object.Folder || object.Key != entry.Key || strings.HasSuffix(entry.Key, "_$folder$"))
		if !marker {
			objects = append(objects, object)
		}
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Keys returns every key below a folder, with those of the empty objects that stand for folders.
func (b *Bucket) Keys(ctx context.Context, folder string) (keys []string, _ error) {
	err := b.list(ctx, folder, true, func(entry *blob.ListObject) { keys = append(keys, entry.Key) })
	return keys, err
}

func (b *Bucket) list(ctx context.Context, folder string, deep bool, each func(*blob.ListObject)) error {
	options := &blob.ListOptions{BeforeList: func(request as) error {
		b.provider.prepareList(request)
		return nil
	}}
	if folder != "" {
		options.Prefix = folder + "/"
	}
	if !deep {
		options.Delimiter = "/"
	}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		if err := b.do(ctx, patience, func(ctx context.Context, client *blob.Bucket) (err error) {
			page, token, err = client.ListPage(ctx, token, 1000, options)
			return err
		}); err != nil {
			return err
		}
		for _, entry := range page {
			each(entry)
		}
	}
	return nil
}

// Stat describes an object.
func (b *Bucket) Stat(ctx context.Context, key string) (object Object, _ error) {
	err := b.do(ctx, patience, func(ctx context.Context, client *blob.Bucket) error {
		attributes, err := client.Attributes(ctx, key)
		if err == nil {
			object = Object{Key: key, Size: attributes.Size, Modified: attributes.ModTime}
			b.provider.describe(&object, attributes.As)
		}
		return err
	})
	return object, err
}

// Open reads a version of an object from an offset, or fails with ErrChanged.
func (b *Bucket) Open(ctx context.Context, object Object, offset int64) (io.ReadCloser, error) {
	if offset >= object.Size {
		return io.NopCloser(bytes.NewReader(nil)), nil // A store refuses an empty range.
	}
	content, version, err := b.open(ctx, object.Key, object.Version, offset)
	if err == nil && version != object.Version {
		return nil, errors.Join(ErrChanged, content.Close()) // The store ignored the condition.
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrCondition) {
		return nil, ErrChanged
	}
	return content, err
}

// Read returns the present bytes of an object, and their version.
func (b *Bucket) Read(ctx context.Context, key string) (data []byte, version string, _ error) {
	content, version, err := b.open(ctx, key, "", 0)
	if err != nil {
		return nil, "", err
	}
	data, err = io.ReadAll(content)
	return data, version, errors.Join(err, content.Close())
}

func (b *Bucket) open(ctx context.Context, key, version string, offset int64) (io.ReadCloser, string, error) {
	var opened Object
	content, err := Watch(ctx, func(ctx context.Context) (io.ReadCloser, error) {
		client, err := b.connect(ctx)
		if err != nil {
			return nil, err
		}
		reader, err := client.NewRangeReader(ctx, key, offset, -1, &blob.ReaderOptions{BeforeRead: func(request as) error {
			b.provider.prepareRead(request, version)
			return nil
		}})
		if err == nil {
			b.provider.describe(&opened, reader.As)
		}
		return reader, err
	})
	return content, opened.Version, b.explain(ctx, err)
}

// Condition is what a write demands of the object that it replaces. The zero value demands nothing.
type Condition struct {
	Absent  bool
	Version string
}

// Write stores an object whole or not at all. If the condition does not hold, the error is ErrCondition.
// So it is, too, when a write that took effect lost its answer and was sent again.
func (b *Bucket) Write(ctx context.Context, key string, content io.Reader, size int64, condition Condition) error {
	options := &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: condition.Absent}
	return b.do(ctx, patienceFor(size), func(ctx context.Context, client *blob.Bucket) error {
		if condition != (Condition{}) {
			options.BeforeWrite = func(request as) error { return b.provider.prepareCondition(client.As, request, condition.Version) }
		}
		return client.Upload(ctx, key, content, options)
	})
}

func patienceFor(size int64) time.Duration {
	return patience + time.Duration(size/slowestUpload)*time.Second
}

// Copy has the store itself copy an object of the given size.
func (b *Bucket) Copy(ctx context.Context, from, to string, size int64) error {
	return b.do(ctx, patienceFor(size), func(ctx context.Context, client *blob.Bucket) error {
		if service := (*s3.Client)(nil); size > largestCopy && client.As(&service) {
			return copyInParts(ctx, service, b.name, from, to, size)
		}
		return client.Copy(ctx, to, from, nil)
	})
}

// Delete removes an object. It is no error if there is none.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	err := b.do(ctx, patience, func(ctx context.Context, client *blob.Bucket) error { return client.Delete(ctx, key) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
