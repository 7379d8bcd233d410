package expr

// truth is a set of SQL's three truth values.
type truth uint8

const (
	isTrue truth = 1 << iota
	isFalse
	isNull
)

func truthOf(b bool) truth { return either(b, !b) }

func either(mayBeTrue, mayBeFalse bool) truth {
	return truth(bit(mayBeTrue))*isTrue | truth(bit(mayBeFalse))*isFalse
}

func (t truth) negated() truth { return t&isNull | either(t&isFalse != 0, t&isTrue != 0) }

// node is a bound condition.
type node interface {
	// eval returns those of the given rows where the condition is TRUE, and those where it is FALSE.
	eval(w *window, rows mask) (yes, no mask)
	// possible returns at least every result that the condition has for rows within the statistics.
	possible(s *statistics) truth
}

// constant has one result for every row.
type constant truth

func (c constant) eval(_ *window, rows mask) (yes, no mask) {
	switch truth(c) {
	case isTrue:
		yes = rows
	case isFalse:
		no = rows
	}
	return yes, no
}

func (c constant) possible(*statistics) truth { return truth(c) }

// negation is NOT.
type negation struct{ of node }

func not(n node) node {
	switch n := n.(type) {
	case negation:
		return n.of
	case constant:
		return constant(truth(n).negated())
	}
	return negation{n}
}

func notIf(negate bool, n node) node {
	if negate {
		return not(n)
	}
	return n
}

func (n negation) eval(w *window, rows mask) (yes, no mask) {
	no, yes = n.of.eval(w, rows)
	return yes, no
}

func (n negation) possible(s *statistics) truth { return n.of.possible(s).negated() }

// anyOf is OR.
type anyOf []node

func or(terms ...node) node {
	if len(terms) == 1 {
		return terms[0]
	}
	return anyOf(terms)
}

// and needs no node of its own: De Morgan's laws hold with nulls too, and NOT costs nothing.
func and(terms ...node) node {
	negated := make([]node, len(terms))
	for i, term := range terms {
		negated[i] = not(term)
	}
	return not(or(negated...))
}

func (a anyOf) eval(w *window, rows mask) (yes, no mask) {
	open := rows
	no = rows
	for _, term := range a {
		t, f := term.eval(w, open)
		no = no.and(f)
		if open = open.without(t); open == (mask{}) {
			break
		}
	}
	return rows.without(open), no
}

func (a anyOf) possible(s *statistics) truth {
	result := isFalse
	for _, term := range a {
		t := term.possible(s)
		next := (result|t)&isTrue | result&t&isFalse
		if (result|t)&isNull != 0 && result&^isTrue != 0 && t&^isTrue != 0 {
			next |= isNull
		}
		if result = next; result == isTrue {
			break
		}
	}
	return result
}

// truthTest is IS TRUE, IS FALSE or IS NULL applied to a condition. It is never null.
type truthTest struct {
	of node
	is truth
}

func (t truthTest) eval(w *window, rows mask) (yes, no mask) {
	yes, no = t.of.eval(w, rows)
	switch t.is {
	case isTrue:
		return rows.partition(yes)
	case isFalse:
		return rows.partition(no)
	}
	return rows.partition(rows.without(yes.or(no)))
}

func (t truthTest) possible(s *statistics) truth {
	inner := t.of.possible(s)
	return either(inner&t.is != 0, inner&^t.is != 0)
}

// nullTest is IS NULL applied to a column of any type.
type nullTest struct{ column *reference }

func (t nullTest) eval(w *window, rows mask) (yes, no mask) {
	no, yes = rows.partition(w.load(t.column).valid)
	return yes, no
}

func (t nullTest) possible(s *statistics) truth {
	b := s.of(t.column)
	return either(b.MayBeNull, b.MayBeValue)
}

// never is FALSE wherever the column is not null, as is an integer's equality to 1.5.
type never struct{ column *reference }

func (n never) eval(w *window, rows mask) (yes, no mask) {
	return mask{}, rows.and(w.load(n.column).valid)
}

func (n never) possible(s *statistics) truth {
	b := s.of(n.column)
	return either(false, b.MayBeValue) | truth(bit(b.MayBeNull))*isNull
}
