package function

import (
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// Cast is CAST(e AS to). It returns e itself if that has the type already.
// So far it converts only what needs no rule: NULL, and integers that widen.
func (s *Session) Cast(e plan.Expr, to types.Type, span diag.Span) (plan.Expr, error) {
	from := e.Type()
	switch {
	case from.Equal(to):
		return e, nil
	case from.Kind == types.KindNull, from.IsIntegral() && (to.IsNumeric() || to.Kind == types.KindString) && from.Kind < to.Kind:
		return &plan.Call{Name: "cast", Args: []plan.Expr{e}, T: to, DuckDB: ducksql.Cast("$1", to), Span: span}, nil
	default:
		return nil, diag.Errorf(span, TypeMismatch, "cannot cast %s to %s", from, to)
	}
}

// TryCast is TRY_CAST(e AS to).
func (s *Session) TryCast(e plan.Expr, to types.Type, span diag.Span) (plan.Expr, error) {
	return s.Cast(e, to, span)
}

// Assign converts e for a column declared with another type, by Spark's ANSI store assignment.
func (s *Session) Assign(e plan.Expr, to types.Type, span diag.Span) (plan.Expr, error) {
	return s.Cast(e, to, span)
}

// Implicit converts a function's argument to its parameter's type, if Spark would do so unasked.
func (s *Session) Implicit(e plan.Expr, to types.Type) (plan.Expr, bool) {
	converted, err := s.Cast(e, to, diag.Span{})
	return converted, err == nil
}

// CommonType returns the type that CASE, UNION, VALUES and array() widen their parts to.
func (s *Session) CommonType(parts ...types.Type) (types.Type, bool) {
	common := types.Null
	for _, t := range parts {
		if _, ok := s.Implicit(plan.Null(common), t); ok {
			common = t
		} else if _, ok := s.Implicit(plan.Null(t), common); !ok {
			return common, false
		}
	}
	return common, true
}

// Unify converts exprs to their CommonType.
func (s *Session) Unify(span diag.Span, exprs ...plan.Expr) ([]plan.Expr, types.Type, error) {
	parts := make([]types.Type, len(exprs))
	for i, e := range exprs {
		parts[i] = e.Type()
	}
	common, ok := s.CommonType(parts...)
	if !ok {
		return nil, common, diag.Errorf(span, TypeMismatch, "the types %v have nothing in common", parts)
	}
	unified := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		var err error
		if unified[i], err = s.Cast(e, common, span); err != nil {
			return nil, common, err
		}
	}
	return unified, common, nil
}
