package bucket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var (
	// ErrPassing marks a fault that may be gone at the next attempt.
	ErrPassing = errors.New("this may pass")
	// ErrChanged means that the version asked for is no longer there. It is also ErrPassing.
	ErrChanged error = fault{"it was replaced or deleted after it was listed", ErrPassing}
	// ErrCondition means that the condition of a request did not hold.
	ErrCondition = errors.New("the object is not as expected")

	errStalled error = fault{"the server stopped answering", ErrPassing}
)

// fault keeps nothing of the error that it words, which may hold a signed URL or what a server echoed.
type fault struct {
	message string
	kind    error
}

func (f fault) Error() string { return f.message }
func (f fault) Unwrap() error { return f.kind }

// Refusal returns the error for an HTTP status, and a store's own code if it gave one.
func Refusal(status int, code string) error {
	f := fault{message: strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))}
	if code != "" {
		f.message += " (" + code + ")"
	}
	switch {
	case status == http.StatusNotFound && code != noSuchBucket:
		f.kind = fs.ErrNotExist
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		f.kind = fs.ErrPermission
	case status == http.StatusPreconditionFailed:
		f.kind = ErrCondition
	// S3 answers 409 to one of two conditional writes that overlap, before either has won.
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status == http.StatusConflict,
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented, code == "RequestTimeout":
		f.kind = ErrPassing
	}
	return f
}

const noSuchBucket = "NoSuchBucket"

// explain words an error of a provider's client.
func (b *Bucket) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	status, code := b.provider.answer(err)
	if status < http.StatusMultipleChoices {
		return Unanswered(ctx, err)
	}
	if err = Refusal(status, code); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.client = nil // Look for credentials again next time.
	if b.anonymous {
		return fmt.Errorf("%w, and no credentials were found in the environment", err)
	}
	return err
}

// Unanswered words the failure of a request that got no whole answer, without its URL.
func Unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if worded, ok := errors.AsType[fault](err); ok {
		return worded
	}
	request, sent := errors.AsType[*url.Error](err)
	if sent {
		err = request.Err
	}
	_, network := errors.AsType[net.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if (sent || network || errors.Is(err, io.ErrUnexpectedEOF)) && !untrusted {
		return fault{err.Error(), ErrPassing}
	}
	return fault{message: err.Error()}
}

// Watch opens a download, and gives up on it whenever the server sends nothing for too long.
// A failure to read is ErrPassing.
func Watch(ctx context.Context, open func(context.Context) (io.ReadCloser, error)) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watched{ctx: ctx, cancel: cancel, timer: time.AfterFunc(patience, func() { cancel(errStalled) })}
	defer w.timer.Stop()
	var err error
	if w.content, err = open(ctx); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		cancel(nil)
		return nil, err
	}
	return w, nil
}

type watched struct {
	content io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
}

func (w *watched) Read(p []byte) (int, error) {
	w.timer.Reset(patience)
	defer w.timer.Stop()
	n, err := w.content.Read(p)
	if err == nil || err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
		return n, err
	}
	if err = Unanswered(w.ctx, err); w.ctx.Err() == nil {
		err = fault{"the download broke off: " + err.Error(), ErrPassing}
	}
	return n, err
}

// Close reports nothing, as it cannot spoil what was read.
func (w *watched) Close() error {
	_ = w.content.Close()
	w.cancel(nil)
	return nil
}
