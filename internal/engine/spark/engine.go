// Package spark runs plans on Apache Spark, through Spark Connect. Spark reads and writes Parquet
// on a file system that it shares with this process, and needs nothing of ours installed.
//
// A plan that Spark cannot run with the embedded engine's result fails with engine.CannotRun,
// and has then had no effect.
package spark

import (
	"context"
	"math"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"

	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/engine/sqltext"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/sparksql"
	"github.com/millrace-data/millrace/internal/sql/types"
)

const (
	// answerTime is how long a server has to answer a request that runs no job.
	answerTime = 30 * time.Second
	// partingTime bounds the requests that clear up, which a user is waiting on.
	partingTime = 5 * time.Second
	// pingInterval is the shortest that gRPC's servers allow by default.
	pingInterval = 5 * time.Minute
	redialDelay  = time.Second / 2
)

// fixedSettings keep a cluster's own defaults from changing what plans mean, or what files hold.
var fixedSettings = map[string]string{
	"spark.sql.caseSensitive": "false", "spark.sql.timestampType": "TIMESTAMP_LTZ", "spark.sql.mapKeyDedupPolicy": "EXCEPTION",
	"spark.sql.decimalOperations.allowPrecisionLoss": "true", "spark.sql.legacy.timeParserPolicy": "CORRECTED",
	"spark.sql.parser.escapedStringLiterals": "false", "spark.sql.variable.substitute": "false",
	"spark.sql.ansi.enforceReservedKeywords": "false", "spark.sql.cteRecursionRowLimit": "-1",
	"spark.sql.files.ignoreMissingFiles": "false", "spark.sql.files.ignoreCorruptFiles": "false",
	"spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS", "spark.sql.parquet.writeLegacyFormat": "false",
	"spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED", "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
	"spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
	// Plans name their files, so listing them is not worth a job.
	"spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
}

// Engine implements engine.Engine.
type Engine struct {
	address *Address
	staging string
	connect func() (*grpc.ClientConn, error)

	mutex sync.Mutex
	// sessions holds the caller of each open session. Jobs share them, since Spark compiles code anew for each.
	sessions map[session]message
}

// Open returns an engine, which connects on first use. Spark writes only under staging, a
// folder on the file system of every Output.Dir, which the caller clears after a crash.
func Open(address *Address, staging string) *Engine {
	e := &Engine{address: address, staging: staging, sessions: map[session]message{}}
	e.connect = sync.OnceValues(func() (*grpc.ClientConn, error) {
		return grpc.NewClient("passthrough:///"+address.server(),
			grpc.WithTransportCredentials(address.transport()),
			// Flows space out their own retries, and each should find a fresh attempt.
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: redialDelay, Multiplier: 1, MaxDelay: redialDelay}, MinConnectTimeout: answerTime}),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval}),
			grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	})
	return e
}

// Name implements engine.Engine.
func (*Engine) Name() string { return "spark" }

// Close ends the engine's sessions.
func (e *Engine) Close() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, from := range e.sessions {
		e.part(context.Background(), "ReleaseSession", from)
	}
	clear(e.sessions)
	connection, err := e.connect()
	if err != nil {
		return nil
	}
	return connection.Close()
}

// Query implements engine.Engine. It passes on no row until it has them all.
func (e *Engine) Query(ctx context.Context, job engine.Job, each func(row []types.Value) error) error {
	s, err := printJob(job, func(p *printer, root plan.Node) string {
		return p.selectFrom(root, sqltext.List(root.Columns(), func(c *plan.Column) string {
			p.requireStorable(c.T)
			return sparksql.Cast(p.Name(c), c.T) + " AS " + p.Fresh("o")
		}))
	})
	if err != nil {
		return err
	}
	var rows [][]types.Value
	err = e.execute(ctx, s, queryPlan(s), func(batch []byte) (err error) {
		rows, err = appendRows(rows, batch, job.Plan.Columns())
		return err
	})
	for i := 0; err == nil && i < len(rows); i++ {
		err = each(rows[i])
	}
	return err
}
