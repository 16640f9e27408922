package bucket_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/store/bucket"
	"github.com/millrace-data/millrace/internal/store/bucket/buckettest"
)

func TestCopyInParts(t *testing.T) {
	server := buckettest.Real(t) // The fake cannot copy parts.
	defer func(usual int64) { *bucket.LargestCopy = usual }(*bucket.LargestCopy)
	*bucket.LargestCopy = 5 << 20 // S3 takes no smaller part.
	content := strings.Repeat(rand.Text(), 450_000)
	server.Put(t, "from=a%2F", content)
	b, _, err := bucket.At(server.URL)
	if err == nil {
		err = b.Copy(t.Context(), "from=a%2F", "to", int64(len(content)))
	}
	if err != nil {
		t.Fatal(err)
	}
	if copied, version, err := b.Read(t.Context(), "to"); err != nil || string(copied) != content {
		t.Errorf("the copy, at version %s, has %d of %d bytes: %v", version, len(copied), len(content), err)
	}
}
