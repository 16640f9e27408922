package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

// google is Cloud Storage, or its emulator at STORAGE_EMULATOR_HOST. A version is a generation.
type google struct{}

// dial makes the client itself, since gcsblob's own opener prints its warnings on standard output.
func (google) dial(ctx context.Context, name string) (*blob.Bucket, bool, error) {
	ctx = context.WithoutCancel(ctx) // The client keeps it, to renew its token.
	client, err := storage.NewClient(ctx)
	anonymous := err != nil
	if anonymous {
		if client, err = storage.NewClient(ctx, option.WithoutAuthentication()); err != nil {
			return nil, false, err
		}
	}
	// Left alone, the client tries a read for ever and an unconditional write once.
	client.SetRetry(storage.WithMaxAttempts(3), storage.WithPolicy(storage.RetryAlways))
	opened, err := gcsblob.OpenBucket(ctx, nil, name, &gcsblob.Options{Client: client})
	return opened, anonymous, err
}

func (google) prepareList(as) {}

func (google) describe(object *Object, answer as) {
	var (
		attributes storage.ObjectAttrs
		reader     *storage.Reader
	)
	if answer(&attributes) {
		object.Version = strconv.FormatInt(attributes.Generation, 10)
		object.Checksum = fmt.Sprintf("%08x%x", attributes.CRC32C, attributes.MD5)
	} else if answer(&reader) {
		object.Version = strconv.FormatInt(reader.Attrs.Generation, 10)
	}
}

func (google) prepareRead(request as, version string) {
	var handle **storage.ObjectHandle
	if !request(&handle) {
		return
	}
	// Decompressed on the way, an object would not have its listed size, nor any ranges.
	*handle = (*handle).ReadCompressed(true)
	if generation, err := strconv.ParseInt(version, 10, 64); err == nil {
		*handle = (*handle).Generation(generation)
	}
}

func (google) prepareCondition(_, request as, version string) error {
	if version == "" {
		return nil
	}
	var handle **storage.ObjectHandle
	if !request(&handle) {
		return errors.ErrUnsupported
	}
	generation, err := strconv.ParseInt(version, 10, 64)
	*handle = (*handle).If(storage.Conditions{GenerationMatch: generation})
	return err
}

func (google) answer(err error) (status int, code string) {
	switch refusal, answered := errors.AsType[*googleapi.Error](err); {
	case errors.Is(err, storage.ErrBucketNotExist):
		return http.StatusNotFound, noSuchBucket
	case errors.Is(err, storage.ErrObjectNotExist):
		return http.StatusNotFound, ""
	case answered:
		return refusal.Code, ""
	}
	return 0, ""
}
