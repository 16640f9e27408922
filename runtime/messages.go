package runtime

import (
	"context"
	"time"

	"github.com/millrace-data/millrace/internal/connector/pubsub"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/pipelines"
)

var errNoMessages = diag.Errorf(diag.Span{}, diag.Unsupported, "topics cannot be read yet")

// Subscribe makes the subscriptions that the pipeline's first update would, so that whatever
// is published from now on reaches it. An update needs no such call before it.
func (r *Runtime) Subscribe(context.Context, *pipelines.Pipeline) error { return errNoMessages }

// Unsubscribe deletes the subscriptions that the pipeline made for itself, the messages that it has landed,
// and its sinks' cursors. It leaves tables, and subscriptions that the pipeline was given. No update may be running.
func (r *Runtime) Unsubscribe(context.Context) error { return errNoMessages }

// Preview returns a query of the next messages of a topic: at most limit, of those published within wait of when it is run.
// It reads a subscription of its own, which it then deletes. The columns are those of the topic's schema and then
// _unparsed, the text of a message that does not fit. With no schema they are event_timestamp, attributes and payload.
func (r *Runtime) Preview(_ pubsub.Name, _ pipelines.Topic, limit int, wait time.Duration) (*Query, error) {
	return nil, errNoMessages
}
