package buckettest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// S3InFolder starts gofakes3 with each object also a file in a folder.
// A file that another program puts there becomes an object once it is listed.
func S3InFolder(t testing.TB, folder string) *Server {
	name, backend := freshName(), s3mem.New()
	if err := backend.CreateBucket(name); err != nil {
		t.Fatal(err)
	}
	return serveS3(t, name, gofakes3.New(&mirror{Backend: backend, folder: folder}).Server())
}

type mirror struct {
	gofakes3.Backend
	folder string
	mutex  sync.Mutex
}

func (m *mirror) PutObject(bucket, key string, meta map[string]string, input io.Reader, size int64, conditions *gofakes3.PutConditions) (gofakes3.PutObjectResult, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var content bytes.Buffer
	result, err := m.Backend.PutObject(bucket, key, meta, io.TeeReader(input, &content), size, conditions)
	if err != nil {
		return result, err
	}
	file := filepath.Join(m.folder, key)
	return result, errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, content.Bytes(), 0o666))
}

func (m *mirror) CopyObject(fromBucket, from, toBucket, to string, meta map[string]string) (gofakes3.CopyObjectResult, error) {
	return gofakes3.CopyObject(m, fromBucket, from, toBucket, to, meta)
}

func (m *mirror) DeleteObject(bucket, key string) (gofakes3.ObjectDeleteResult, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	_ = os.Remove(filepath.Join(m.folder, key)) // There need not be one.
	return m.Backend.DeleteObject(bucket, key)
}

func (m *mirror) ListBucket(bucket string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage) (*gofakes3.ObjectList, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	err := fs.WalkDir(os.DirFS(m.folder), ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(key, prefix.Prefix) {
			return nil //nolint:nilerr // The other program may be moving its folders.
		}
		if _, err := m.HeadObject(bucket, key); err == nil {
			return nil
		}
		content, err := os.ReadFile(filepath.Join(m.folder, key))
		if err == nil {
			_, err = m.Backend.PutObject(bucket, key, map[string]string{}, bytes.NewReader(content), int64(len(content)), nil)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return m.Backend.ListBucket(bucket, prefix, page)
}
