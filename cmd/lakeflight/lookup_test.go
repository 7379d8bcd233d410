package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLookupByArgumentsAndFiles(t *testing.T) {
	u := newUser(t)
	want := where(javaRows("demo/snapshot.parquet"), "id", "trip-001", "trip-004", "trip-007")
	lookup := []string{"lookup", demoTable, "--columns", "id,status"}
	out, stderr, code := u.try("", append(lookup, "trip-001", "trip-004", "trip-007", "trip-001")...)
	if !strings.HasPrefix(out, "key,file,position,id,status\n") || code != 0 || stderr != "lakeflight: 1 of 3 keys matched nothing: \"trip-007\"\n" {
		t.Errorf("exit code %d with %q and %q", code, out, stderr)
	}
	found := csvRows(out)
	sameRows(t, found, want, "id", "status")
	for _, r := range found {
		if _, err := os.Stat(r["file"]); err != nil || r["key"] != r["id"] {
			t.Errorf("%v: %v", r, err)
		}
	}

	parquet := u.run("read", demoTable, "--filter", "id IN ('trip-001', 'trip-004')", "--format", "parquet")
	for _, content := range []string{"trip-001\ntrip-004\n", "\ufeffNote;ID\r\na;trip-001\r\n\r\n;\"trip-004\"\r\n", parquet} {
		path := filepath.Join(t.TempDir(), "keys")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		sameRows(t, csvRows(u.run(append(lookup, "--keys", path)...)), found)
		sameRows(t, csvRows(u.pipe(content, append(lookup, "--keys", "-")...)), found)
	}
	if got := u.run("lookup", demoTable, "--keys", "-"); got != "key,file,position\n" {
		t.Errorf("no keys: got %q", got)
	}
}

// Whatever read prints, lookup must take back and find.
func TestLookupByEveryType(t *testing.T) {
	u := newUser(t)
	table, all := cases+"v9_mor_all_types/table", javaRows("v9_mor_all_types/snapshot.parquet")
	keys := u.run("read", table)
	for _, on := range []string{"flag", "i32", "i64", "d18", "d38", "text", "bytes", "day", "instant", "wall"} {
		want := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r[on] == "(null)" })
		sameRows(t, csvRows(u.pipe(keys, "lookup", table, "--on", on, "--columns", "id", "--keys", "-")), want, "id")
	}
}

func TestLookupBySeveralColumns(t *testing.T) {
	u := newUser(t)
	table := cases + "v9_mor_composite_key/table"
	want := where(where(javaRows("v9_mor_composite_key/snapshot.parquet"), "name", "a", ""), "n", "1", "4")
	sameRows(t, csvRows(u.run("lookup", table, "--columns", "*", "a,1", `"",4`)), want, "name", "n", "note")
	sameRows(t, csvRows(u.pipe("N\tName\n1\ta\n4\t\"\"\n", "lookup", table, "--columns", "*", "--keys", "-")), want, "name", "n", "note")
	u.fails(exitUsage, "name,n", "lookup", table, "a")
}

func TestBadKeys(t *testing.T) {
	u := newUser(t)
	table := writeNumbers(t, 10)
	sameRows(t, csvRows(u.run("lookup", table, "--on", "n", "007")), []row{{"key": "7", "file": table, "position": "7"}})
	u.fails(exitUsage, `key 2: "x" is not an integer`, "lookup", table, "--on", "n", "1", "x")
	_, stderr, code := u.try("1\n\nx\n", "lookup", table, "--on", "n", "--keys", "-")
	if want := "lakeflight: standard input: line 3: \"x\" is not an integer in plain digits\n"; code != exitFailure || stderr != want {
		t.Errorf("exit code %d with %q", code, stderr)
	}
}

func TestLookupTakesBackWhatReadWrites(t *testing.T) {
	u := newUser(t)
	table, all := cases+"v9_mor_all_types/table", javaRows("v9_mor_all_types/snapshot.parquet")
	for _, format := range []string{"json", "xlsx"} {
		keys := u.run("read", table, "--columns", "i64,d38,day,instant,flag", "--format", format)
		path := filepath.Join(t.TempDir(), "keys."+format)
		if err := os.WriteFile(path, []byte(keys), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, on := range []string{"i64", "d38", "day", "instant", "flag"} {
			want := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r[on] == "(null)" })
			sameRows(t, csvRows(u.run("lookup", table, "--on", on, "--columns", "id", "--keys", path)), want, "id")
		}
		sameRows(t, csvRows(u.pipe(keys, "lookup", table, "--on", "flag", "--keys", "-", "--keys-format", format)),
			csvRows(u.run("lookup", table, "--on", "flag", "true", "false")))
	}
	u.fails(exitUsage, "use csv, json", "lookup", table, "--keys", "-", "--keys-format", "xml")
	u.fails(exitUsage, "need --keys", "lookup", table, "1", "--keys-sheet", "s")
}
