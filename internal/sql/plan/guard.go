package plan

// Guard marks where a view's expectations apply. No engine runs it: an update
// first counts its conditions, and replaces it with the rows that may go on.
type Guard struct {
	Input      Node
	Conditions []Expr
	// Owner is the set of rules that the conditions are of.
	Owner Source
}

// Columns implements Node.
func (n *Guard) Columns() []*Column { return n.Input.Columns() }

func (n *Guard) rebuild(r rebuilder) Node {
	return &Guard{r.node(n.Input), r.exprs(n.Conditions), n.Owner}
}
