package files

import (
	"slices"

	"github.com/millrace-data/millrace/internal/diag"
)

// Codes of faults in the definition.
const (
	InvalidOption diag.Code = "INVALID_OPTIONS"
	PathNotFound  diag.Code = "PATH_NOT_FOUND"
	CannotInfer   diag.Code = "UNABLE_TO_INFER_SCHEMA"
)

// Codes of faults that show only in the data.
const (
	Unreadable diag.Code = "FAILED_READ_FILE"
	// Unavailable is a fault that can pass, such as a lost connection: the one code worth a retry.
	Unavailable diag.Code = "FILE_UNAVAILABLE"
	Malformed   diag.Code = "MALFORMED_RECORD_IN_PARSING"
	NewColumns  diag.Code = "UNKNOWN_FIELD_EXCEPTION"
)

// IsRunFailure reports whether err is about the data, and so fails a flow where any other
// error of this package makes the definition wrong. Schema may return either kind.
func IsRunFailure(err error) bool {
	return slices.ContainsFunc(diag.From(err), func(d *diag.Diagnostic) bool {
		return d.Code == Unreadable || d.Code == Unavailable || d.Code == Malformed || d.Code == NewColumns
	})
}
