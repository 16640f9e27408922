package spark

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"strconv"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// execute runs a plan to its end, and stops its job if it cannot.
//
// The execution is one that a client must attach to again every few minutes. That is how the
// server learns of a client that was killed, and comes to stop its job; it never does for the other kind.
func (e *Engine) execute(ctx context.Context, s statement, plan message, each func(batch []byte) error) error {
	from, err := e.open(ctx, s.session)
	if err != nil {
		return e.explain(ctx, err)
	}
	slog.DebugContext(ctx, "spark", "sql", s.sql)
	operation, complete := uuid.NewString(), false
	defer e.part(ctx, "ReleaseExecute", releaseRequest(from, operation))
	var last message
	take := func(response message) error {
		last, complete = responseID(response), complete || isComplete(response)
		if batch := arrowBatch(response); batch != nil {
			return each(batch)
		}
		return nil
	}
	err = e.stream(ctx, "ExecutePlan", executeRequest(from, operation, plan), take)
	for err == nil && !complete {
		err = e.stream(ctx, "ReattachExecute", reattachRequest(from, operation, last), take)
	}
	if err != nil {
		return e.explain(ctx, err)
	}
	return nil
}

func (e *Engine) stream(ctx context.Context, method string, request message, each func(response message) error) error {
	connection, err := e.connect()
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(metadata.NewOutgoingContext(ctx, e.address.headers))
	defer hangUp()
	stream, err := connection.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err != nil {
		return err
	}
	// A send that the server cuts short leaves its reason for the first receive.
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for {
		var response message
		if err := stream.RecvMsg(&response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(response); err != nil {
			return err
		}
	}
}

// open returns the caller of a session with the given settings. It states them for every job,
// since a server that has restarted makes the session again, silently, with its own defaults.
func (e *Engine) open(ctx context.Context, s session) (message, error) {
	e.mutex.Lock()
	if e.sessions[s] == nil {
		e.sessions[s] = caller(uuid.NewString(), e.address.user)
	}
	from := e.sessions[s]
	e.mutex.Unlock()
	settings := maps.Clone(fixedSettings)
	settings["spark.sql.ansi.enabled"], settings["spark.sql.session.timeZone"] = strconv.FormatBool(s.ansi), s.zone
	err := e.call(ctx, answerTime, "Config", configRequest(from, settings))
	if err != nil {
		// The server may have let the session expire, and will not take its id again.
		e.mutex.Lock()
		delete(e.sessions, s)
		e.mutex.Unlock()
	}
	return from, err
}

func (e *Engine) call(ctx context.Context, limit time.Duration, method string, request message, options ...grpc.CallOption) error {
	connection, err := e.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(metadata.NewOutgoingContext(ctx, e.address.headers), limit)
	defer cancel()
	return connection.Invoke(ctx, service+method, request, new(message), options...)
}

// part makes a request that clears up. If it fails, the server does as much once it misses its client.
func (e *Engine) part(ctx context.Context, method string, request message) {
	ctx = context.WithoutCancel(ctx)
	err := e.call(ctx, partingTime, method, request)
	if status.Code(err) == codes.Unavailable {
		// It may have gone out on a connection that was already lost.
		err = e.call(ctx, partingTime, method, request, grpc.WaitForReady(true))
	}
	if err != nil {
		slog.DebugContext(ctx, "spark", "request", method, "error", e.address.redact(err.Error()))
	}
}
