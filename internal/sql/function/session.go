package function

import "time"

// Session holds the settings that change what SQL means.
type Session struct {
	ANSI bool
	// Zone is the session time zone. Its name is an IANA name or a fixed offset.
	Zone *time.Location
	// Catalog and Schema are where an unqualified table name is looked for.
	Catalog, Schema string
	// TriggerInterval, unless zero, paces the tables that are declared in the session. It changes no answer.
	TriggerInterval time.Duration
}

// DefaultSession has ANSI mode on and is in UTC.
func DefaultSession() *Session {
	return &Session{ANSI: true, Zone: time.UTC, Catalog: "main", Schema: "default"}
}
