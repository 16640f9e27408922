package location

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"
)

// Checksum returns the store's checksum of a file or, if there is none, a hash of its bytes.
func (l *Location) Checksum(ctx context.Context, file File) (string, error) {
	if file.ETag != "" {
		return file.ETag, nil
	}
	if sum, known := l.sums.LoadAndDelete(file); known {
		return sum.(string), nil
	}
	content, err := l.Open(ctx, file, 0)
	if err != nil {
		return "", err
	}
	hash := xxh3.New()
	_, err = io.CopyBuffer(hash, struct{ io.Reader }{content}, make([]byte, min(max(file.Size, 512), 256<<10)))
	return spellSum(hash), errors.Join(err, content.Close())
}

func spellSum(hash *xxh3.Hasher) string { return fmt.Sprintf("xxh3:%x", hash.Sum128().Bytes()) }

// Summing returns a reader of a file's content that, if it is read to its end, spares Checksum from reading it again.
func (l *Location) Summing(file File, content io.Reader) io.Reader {
	if file.ETag != "" {
		return content
	}
	hash := xxh3.New()
	return io.MultiReader(io.TeeReader(content, hash), atEnd(func() { l.sums.Store(file, spellSum(hash)) }))
}

// atEnd is an empty reader that tells when it is reached.
type atEnd func()

func (reached atEnd) Read([]byte) (int, error) {
	reached()
	return 0, io.EOF
}
