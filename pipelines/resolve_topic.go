package pipelines

import (
	"github.com/millrace-data/millrace/internal/connector/bigquery"
	"github.com/millrace-data/millrace/internal/connector/pubsub"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// EventTimestamp is the column of a topic that holds each message's publish time.
const EventTimestamp = "event_timestamp"

// Topic says how pubsub.topic.P.T is read. It is always a stream, whether or not the query says STREAM.
// A message that does not fit the schema is dropped by the rule `parses`: it is counted, and kept in quarantine(table).
type Topic struct {
	// Schema is flat: EventTimestamp and a column for each JSON field. Or it is nested: EventTimestamp,
	// attributes (a map, or an array of key and value) and payload (a struct, or binary). NotNull fields are required.
	Schema types.Schema
	// Subscription is one to take, bare or as projects/P/subscriptions/S. Without it the pipeline makes its own.
	Subscription string
	// Project is where the subscription is. The default is the topic's.
	Project string
}

// Topics finds what a catalog says of a topic. It returns nil for one that has no schema.
type Topics func(pubsub.Name) (*Topic, error)

// outside resolves pubsub.topic.P.T and bigquery.table.P.D.T, which no mount stands in for.
func (r *resolver) outside(ref bind.TableRef) (relation bind.Relation, found bool, err error) {
	_, isTopic := pubsub.TopicNamed(ref.Name)
	_, isTable := bigquery.TableNamed(ref.Name)
	if isTopic || isTable {
		err = diag.Errorf(ref.Span, diag.Unsupported, "topics and BigQuery tables cannot be read yet").WithHint("map it to a file under `mounts`")
	}
	return relation, isTopic || isTable, err
}
