package plan

// Spelling says how a Call is written in Spark's SQL. A call that has none cannot run there.
//
// A call's Name and Args serve its DuckDB translation, which may wrap the user's arguments in
// helper calls or fold them away. So a spelling finds each by its path below the call, and
// holds no expression that a rewrite would have to keep up to date.
type Spelling struct {
	// Template, if set, is all of the spelling: SQL over $1, $2, … that means the same in every session.
	Template string

	// Function is the function, operator or cast as the user named it.
	Function string
	Operands []Operand
	// ANSI and Zone are the settings under which it was bound.
	ANSI bool
	Zone string
}

// Operand is one argument as the user gave it: a Literal that was folded away, or else what is at Path.
type Operand struct {
	Literal *Literal
	// Path holds an index into Children for each step down from the call.
	Path []int
}

// InSpark gives a new call the template that spells it for Spark, and returns it.
func (c *Call) InSpark(template string) *Call {
	c.Spark = &Spelling{Template: template}
	return c
}

// InBoth is InSpark for a call whose DuckDB template means the same to Spark.
func (c *Call) InBoth() *Call { return c.InSpark(c.DuckDB) }

// Operands returns the arguments of the call's spelling. It fails if a rewrite has replaced a helper call above one.
func (c *Call) Operands() ([]Expr, bool) {
	operands := make([]Expr, len(c.Spark.Operands))
	for i, operand := range c.Spark.Operands {
		if operands[i] = c; operand.Literal != nil {
			operands[i] = operand.Literal
		}
		for _, step := range operand.Path {
			children := Children(operands[i])
			if step >= len(children) {
				return nil, false
			}
			operands[i] = children[step]
		}
	}
	return operands, true
}
