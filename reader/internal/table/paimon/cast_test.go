package paimon

import (
	"strings"
	"testing"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// castText reads text as one type, changes that to another, and spells the result.
func castText(t testing.TB, text string, from, to *dataType) (string, error) {
	x, ok := value{bytes: []byte(text)}, true
	if parse := parser(from); parse != nil {
		x, ok = parse(x)
	}
	v := column.New(from.arrow())
	if !ok || !x.appendTo(v, from) {
		t.Fatalf("%q is no %s", text, from.name)
	}
	c, err := changeOf("c", from, to)
	switch {
	case err != nil:
	case c == nil:
		v, err = column.Convert(v, column.Field("c", to.arrow()))
	default:
		v, err = c.apply(v)
	}
	if err != nil || v.IsNull(0) {
		return "null", err
	}
	return valueText(valueAt(v, 0, to), to), nil
}

// The table evolve_casts has Java's own results for most pairs of types. These are the corners of Java's rules.
func TestCastsAtTheirEdges(t *testing.T) {
	for _, c := range [][4]string{
		{"DOUBLE", "3e9", "SMALLINT", "-1"},
		{"DOUBLE", "-1e300", "BIGINT", "-9223372036854775808"},
		{"DECIMAL(5, 3)", "-1.25", "DECIMAL(2, 1)", "-1.3"},
		{"DECIMAL(5, 3)", "9.95", "DECIMAL(2, 1)", "null"},
		{"DECIMAL(20, 10)", "1e-10", "STRING", "0.0000000001"},
		{"DECIMAL(30, 1)", "18446744073709551617.9", "BIGINT", "1"},
		{"BOOLEAN", "yes", "DECIMAL(3, 2)", "1.00"},
		{"STRING", "-12.9", "INT", "-12"},
		{"STRING", " 1e999 ", "DOUBLE", "Infinity"},
		{"STRING", "19000", "DATE", "2022-01-08"},
		{"STRING", "2024-2-9 anything", "DATE", "2024-02-09"},
		{"STRING", "1500", "TIMESTAMP(3)", "1970-01-01 00:00:01.500"},
		{"STRING", "1500", "TIME(3)", "00:00:01.5"},
		{"INT", "-1", "TIMESTAMP(0)", "1969-12-31 23:59:59"},
		{"TIMESTAMP(3)", "1969-12-31 23:59:59.5", "BIGINT", "0"},
		{"TIMESTAMP(3)", "1969-12-31 23:59:59.5", "DATE", "1970-01-01"},
		{"VARCHAR(2)", "too long", "VARCHAR(3)", "too"},
		{"CHAR(1)", "é", "CHAR(3)", "é  "},
	} {
		if got, err := castText(t, c[1], typeOf(t, c[0]), typeOf(t, c[2])); got != c[3] || err != nil {
			t.Errorf("the %s %q as %s: got %q, %v; want %q", c[0], c[1], c[2], got, err, c[3])
		}
	}
}

func TestUncertainCastsAreRefusedByName(t *testing.T) {
	for _, c := range [][3]string{
		{"STRING", "2024-01-01", "TIMESTAMP_LTZ(6)"},
		{"TIMESTAMP(6)", "2024-01-01", "TIMESTAMP_LTZ(6)"},
		{"DATE", "2024-01-01", "VARCHAR(10)"},
		{"DOUBLE", "1", "BOOLEAN"},
		{"DOUBLE", "NaN", "DECIMAL(5, 1)"},
		{"STRING", "128", "TINYINT"},
		{"STRING", " 1", "INT"},
		{"STRING", "0x1p3", "DOUBLE"},
		{"STRING", ".", "DECIMAL(5, 1)"},
		{"STRING", "maybe", "BOOLEAN"},
		{"STRING", "2023-02-29", "DATE"},
		{"STRING", "12:00:00+01", "TIME(3)"},
		{"DATE", "9999-12-31", "TIMESTAMP(9)"},
		{"DATE", "3000000", "STRING"},
		{"BYTES", "\xff", "STRING"},
	} {
		got, err := castText(t, c[1], typeOf(t, c[0]), typeOf(t, c[2]))
		if fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), c[0]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("the %s %q as %s: got %q, %v", c[0], c[1], c[2], got, err)
		}
	}
}

func FuzzCastFromText(f *testing.F) {
	for _, text := range []string{"-1.5e3", "2024-02-29 12:34:56.789", "12:34:56", "true", "86400"} {
		f.Add(text)
	}
	text := typeOf(f, "STRING")
	targets := fieldsOf(f, "BOOLEAN", "INT", "FLOAT", "DECIMAL(38, 10)", "DATE", "TIME(3)", "TIMESTAMP(0)", "TIMESTAMP(9)", "CHAR(3)")
	f.Fuzz(func(t *testing.T, input string) {
		for _, to := range targets {
			if _, err := castText(t, input, text, to.Type); err != nil && fault.KindOf(err) != fault.Unsupported {
				t.Errorf("%q as %s: %v", input, to.Name, err)
			}
		}
	})
}
