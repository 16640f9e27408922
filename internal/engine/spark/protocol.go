package spark

// The few messages of Spark Connect that the engine uses, by their field numbers in Spark's
// base.proto, relations.proto and commands.proto. Spark's Go client keeps its generated
// protocol internal, and its own API can neither interrupt a job nor state a file's schema.

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

const service = "/spark.connect.SparkConnectService/"

// message is an encoded protocol buffer. Joined end to end, messages are one that has all their fields.
type message []byte

func field[T ~string | ~[]byte](number protowire.Number, values ...T) (m message) {
	for _, value := range values {
		m = protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), []byte(value))
	}
	return m
}

func enum(number protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

func nested(number protowire.Number, fields ...message) message {
	return field(number, slices.Concat(fields...))
}

func pairs(number protowire.Number, values map[string]string) (m message) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		m = append(m, nested(number, field(1, key), field(2, values[key]))...)
	}
	return m
}

// get returns a field that holds bytes or a message, or nil.
func (m message) get(wanted protowire.Number) message {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(m[protowire.SizeTag(number):])
			return value
		}
		m = m[size:]
	}
	return nil
}

// codec passes messages to gRPC as they are.
type codec struct{}

func (codec) Name() string                  { return "proto" }
func (codec) Marshal(v any) ([]byte, error) { return v.(message), nil }

func (codec) Unmarshal(data []byte, v any) error {
	*v.(*message) = slices.Clone(data)
	return nil
}

// fileView is some files under a name that a query can use.
type fileView struct {
	name, format, schema string
	paths                []string
	options              map[string]string
	// columns are select items. Only they can see the files' metadata.
	columns []string
}

// relation is Relation.subquery_alias of Relation.project of Relation.read.
func (v fileView) relation() message {
	source := nested(2, field(1, v.format), field(2, v.schema), pairs(3, v.options), field(4, v.paths...))
	project := nested(1, nested(2, source))
	for _, column := range v.columns {
		project = append(project, nested(3, nested(4, field(1, column)))...)
	}
	return nested(16, nested(1, nested(3, project)), field(2, v.name))
}

// relation is Relation.sql, within Relation.with_relations if it reads files.
func (s statement) relation() message {
	query := nested(10, field(1, s.sql))
	if len(s.views) == 0 {
		return query
	}
	with := nested(1, query)
	for _, view := range s.views {
		with = append(with, nested(2, view.relation())...)
	}
	return nested(41, with)
}

// queryPlan is Plan.root.
func queryPlan(s statement) message { return nested(1, s.relation()) }

// writePlan is Plan.command with Command.write_operation, into a folder that must not exist.
func writePlan(s statement, folder string, partitionBy []string, options map[string]string) message {
	const errorIfExists = 3
	return nested(2, nested(2,
		nested(1, s.relation()), field(2, "parquet"), field(3, folder), enum(5, errorIfExists), field(7, partitionBy...), pairs(9, options)))
}

// caller is the session_id and user_context that every request starts with.
func caller(session, user string) message {
	return append(field(1, session), nested(2, field(1, user))...)
}

// executeRequest is refused by any session but the one that the server knows by serverID, and that has our settings.
func executeRequest(from, serverID message, operation string, plan message) message {
	if serverID != nil {
		from = slices.Concat(from, field(8, serverID))
	}
	reattachable := nested(5, nested(1, enum(1, 1)))
	return slices.Concat(from, field(3, plan), field(4, "millrace"), reattachable, field(6, operation))
}

func reattachRequest(from message, operation string, lastResponse message) message {
	if lastResponse == nil {
		return slices.Concat(from, field(3, operation))
	}
	return slices.Concat(from, field(3, operation), field(5, lastResponse))
}

// releaseRequest frees all that an execution holds, and stops it if it is still running.
func releaseRequest(from message, operation string) message {
	return slices.Concat(from, field(3, operation), nested(5))
}

func configRequest(from message, settings map[string]string) message {
	return slices.Concat(from, nested(3, nested(1, pairs(1, settings))))
}

// serverSessionID is part of a ConfigResponse.
func serverSessionID(response message) message { return response.get(4) }

// The parts of an ExecutePlanResponse.

func responseID(response message) message { return response.get(13) }
func isComplete(response message) bool    { return response.get(14) != nil }
func arrowBatch(response message) []byte  { return response.get(2).get(2) }
