package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/lakeflight/lakeflight/internal/testkit/certs"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

const oneKey = `{"table": "t", "on": "id", "keys": ["k00001"]}`

func TestHTTPLookupGivesTheLatestRows(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 20, 1)).Commit()
	p := serve(t, h.Dir)
	web := p.site()
	const request = `{"table": "t", "columns": ["note"], "align": true, "keys": ["k00003", "none", null, "k00015", "k00003"]%s}`
	notes := func(answer jsonAnswer) (all []string) {
		for i, row := range answer.Rows {
			expect.Equal(t, "input", string(row["input"]), fmt.Sprint(i))
			all = append(all, string(row["row"]))
		}
		return all
	}
	before := web.lookup(fmt.Sprintf(request, ""))
	expect.Equal(t, "rows", notes(before), []string{`{"note":"3@1"}`, "null", "null", `{"note":"15@1"}`, `{"note":"3@1"}`})

	h.Begin().Log("a/g", sample.Upserts(15, 25, 2)).Commit()
	p.CreateIndex(tableT)
	for _, more := range []string{"", `, "follow": true`, `, "require_index": true`, `, "access": "scan"`} {
		after := web.lookup(fmt.Sprintf(request, more))
		expect.Equal(t, "the updated row", notes(after)[3], `{"note":"15@2"}`)
		expect.Equal(t, "the version", after.Version, p.Get(tableT).Stats.Version)
	}
	expect.Equal(t, "an earlier version", web.lookup(fmt.Sprintf(request, `, "version": "`+before.Version+`"`)), before)

	several := web.lookup(`{"table": "t", "on": ["size", "color"], "keys": [[7, "c2"], [7, "c3"], [7, "c2"]]}`)
	if len(several.Rows) != 1 || string(several.Rows[0]["key"]) != `{"size":7,"color":"c2"}` || string(several.Rows[0]["position"]) != "7" {
		t.Errorf("a key of two columns found %s", several.Rows)
	}
	expect.Equal(t, "rows of a key that has many", len(web.lookup(`{"table": "t", "on": "color", "keys": ["c0"]}`).Rows), 5)
	wantText(t, web.post(`{"table": "t", "keys": []}`, http.StatusOK), true, `"rows":[]`)
}

func TestEachTypeCrossesHTTPExactly(t *testing.T) {
	text, integer, double := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float64
	// stored is in the JSON of Arrow's library. The first of the two values is a near miss.
	cases := []struct {
		t            arrow.DataType
		stored, want string
	}{
		{text, `"a", "a\"\n\u0001é"`, `"a\"\n\u0001é"`},
		{arrow.BinaryTypes.Binary, `"AP4=", "AP8="`, `"00ff"`},
		{arrow.FixedWidthTypes.Boolean, `false, true`, `true`},
		{arrow.PrimitiveTypes.Int8, `127, -128`, `-128`},
		{integer, `"9007199254740992", "9007199254740993"`, `9007199254740993`},
		{&arrow.Decimal128Type{Precision: 38, Scale: 10}, `"1234567890123456789012345678.0123456788", "1234567890123456789012345678.0123456789"`,
			`1234567890123456789012345678.0123456789`},
		{arrow.PrimitiveTypes.Float32, `0.2, 0.1`, `0.1`},
		{double, `1, "NaN"`, `"NaN"`},
		{double, `"Inf", "-Inf"`, `"-Infinity"`},
		{arrow.FixedWidthTypes.Date32, `0, -1`, `"1969-12-31"`},
		{arrow.FixedWidthTypes.Time64us, `0, 86399999999`, `"23:59:59.999999"`},
		{arrow.FixedWidthTypes.Timestamp_ns, `0, 1`, `"1970-01-01T00:00:00.000000001Z"`},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, `0, -1`, `"1969-12-31T23:59:59.999999"`},
		{arrow.ListOf(arrow.ListOf(double)), `[], [[1, null], null, ["Inf"]]`, `[[1.0,null],null,["Infinity"]]`},
		{arrow.MapOf(integer, text), `[], [{"key": 1, "value": "a"}, {"key": 2, "value": null}]`, `{"1":"a","2":null}`},
		{arrow.StructOf(rows.Field(`a"`, text), rows.Field("b", arrow.ListOf(text))), `null, {"b": ["x"]}`, `{"a\"":null,"b":["x"]}`},
	}
	damaged := array.NewStringBuilder(memory.DefaultAllocator)
	damaged.AppendValues([]string{"", "a\xffb"}, nil)
	fields, columns, want := []arrow.Field{rows.Field("damaged", text)}, []arrow.Array{damaged.NewArray()}, `{"damaged":"a\ufffdb"`
	for i, c := range cases {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.t, strings.NewReader("["+c.stored+"]"))
		expect.NoError(t, err)
		fields, columns = append(fields, rows.Field(fmt.Sprint("c", i), c.t)), append(columns, values)
		want += fmt.Sprintf(`,"c%d":%s`, i, c.want)
	}
	var file bytes.Buffer
	schema, dir := rows.Schema(fields...), filepath.Join(t.TempDir(), "t")
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, columns, 2)})
	expect.NoError(t, pqarrow.WriteTable(table, &file, 2, nil, pqarrow.DefaultWriterProps()))
	tables.WriteFile(t, filepath.Join(dir, "0.parquet"), file.Bytes())

	web := serve(t, dir).site()
	for i, c := range cases {
		request := fmt.Sprintf(`{"table": "t", "on": "c%d", "columns": ["*"], "keys": [%s]}`, i, c.want)
		if arrow.IsNested(c.t.ID()) {
			web.refuses(request, http.StatusBadRequest)
		} else if found := web.lookup(request).Rows; len(found) != 1 || string(found[0]["key"]) != c.want || string(found[0]["row"]) != want+"}" {
			t.Errorf("%s: got %s, want the row %s", request, found, want)
		}
	}
	wantText(t, web.post(`{"table": "t", "on": "c2", "columns": ["c12"], "timestamp_unit": "ms", "keys": [true]}`, http.StatusOK), true, `59.999"`)
}

func TestAListOfRequestsIsAnsweredWholeOrNotAtAll(t *testing.T) {
	web := serve(t, sample.Warehouse(t, "t", "u")).site()
	const other = `{"table": "u", "on": "ts", "columns": ["ts"], "keys": [1]}`
	first, second := web.post(oneKey, http.StatusOK), web.post(other, http.StatusOK)
	wantText(t, first+second, true, "t/0.parquet", "u/0.parquet", `"row":{"ts":1}`)
	expect.Equal(t, "the list", web.post(" ["+oneKey+","+other+","+oneKey+"]", http.StatusOK), "["+first+","+second+","+first+"]")
	expect.Equal(t, "an empty list", web.post("[]", http.StatusOK), "[]")

	failure := web.post("["+oneKey+`,{"table": "v", "keys": []},`+other+"]", http.StatusNotFound)
	wantText(t, failure, true, `"code":"NOT_FOUND"`, `"request":1`)
	wantText(t, failure+web.post("["+oneKey+",", http.StatusBadRequest), false, "rows")
	web.refuses("["+oneKey+","+oneKey+",7]", http.StatusBadRequest, `"request":2`)
}

func TestHTTPErrorsHaveFlightsCodes(t *testing.T) {
	f := sample.NewFolder(t, 1)
	web := serve(t, f.Dir).site()
	with := func(field string) string { return strings.Replace(oneKey, "{", "{"+field+",", 1) }
	web.refuses(`{"table": "t", "on": "id"}`, http.StatusBadRequest, "INVALID_ARGUMENT", "keys is required")
	web.refuses(`{"table": "t", "kesy": []}`, http.StatusBadRequest, `the nearest is \"keys\"`)
	web.refuses(`{"table": 1, "keys": []}`, http.StatusBadRequest, `the field \"table\" cannot be a JSON number`)
	web.refuses(`{"table": "t", "on": "size", "keys": [1, "2"]}`, http.StatusBadRequest, "key 1", "a string cannot")
	web.refuses("", http.StatusBadRequest, "not JSON")
	web.refuses(with(`"require_index": true`), http.StatusBadRequest, "FAILED_PRECONDITION", `"message":"index required`)
	web.refuses(`{"table": "x", "keys": []}`, http.StatusNotFound, "NOT_FOUND")
	for _, later := range []string{"order_by", "not_after", "history", "stored", "nearest"} {
		web.refuses(with(`"`+later+`": 1`), http.StatusBadRequest, "unknown field")
	}
	wantText(t, web.post(oneKey, http.StatusUnsupportedMediaType, "Content-Encoding", "gzip"), true, "compressed")
	wantText(t, web.get(lookupPath, http.StatusMethodNotAllowed), true, `{"error":`, "POST")
	tables.WriteFile(t, f.Path(7), []byte("PAR1, but no Parquet file"))
	web.refuses(oneKey, http.StatusInternalServerError, "DATA_LOSS", "7.parquet")
}

// Each answer that site.post gets is checked against the description too.
func TestOpenAPIDescriptionIsValidAndHasEveryField(t *testing.T) {
	web := serveConfig(t, guarded(sample.Warehouse(t, "t"), account("ann", everything, nil))).site()
	document, err := openapi3.NewLoader().LoadFromData([]byte(web.get("/v1/openapi.json", http.StatusOK)))
	expect.NoError(t, err)
	expect.NoError(t, document.Validate(t.Context()))

	names := slices.Collect(maps.Keys(document.Components.Schemas["Request"].Value.Properties))
	for name, value := range map[string]string{"filter": `"size = 1"`, "limit": "1", "since": `"0"`} {
		request := fmt.Sprintf(`{"table": "t", "keys": [], %q: %s}`, name, value)
		web.as("ann").refuses(request, http.StatusBadRequest, "belong to a read")
		if names = append(names, name); openapi3filter.ValidateRequest(t.Context(), web.described(request)) == nil {
			t.Errorf("the description allows %s", request)
		}
	}
	expect.Equal(t, "the fields", slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(fieldNames(reflect.TypeFor[httpRequest]()))))

	failure := document.Components.Schemas["Failure"].Value.Properties["error"].Value
	for _, code := range codeOfKind {
		expect.NoError(t, failure.Properties["code"].Value.VisitJSON(codeName(code)))
		if status := httpStatus(nil, code); document.Paths.Find(lookupPath).Post.Responses.Status(status) == nil {
			t.Errorf("the description lacks the status %d", status)
		}
	}
}

func TestHTTPLookupsNeedCredentialsAndAreLogged(t *testing.T) {
	p := serveConfig(t, guarded(sample.Warehouse(t, "t", "payroll"), account("ann", []string{"t"}, nil), account("root", everything, nil)))
	web := p.site()
	const payroll = `{"table": "payroll", "on": "id", "keys": ["k00001"]}`
	answer := web.as("ann").post(oneKey, http.StatusOK)
	expect.Equal(t, "with a token", web.post(oneKey, http.StatusOK, "Authorization", "Bearer secret-token-ann"), answer)
	web.as("root").post(payroll, http.StatusOK)
	web.as("ann").refuses(payroll, http.StatusForbidden, "PERMISSION_DENIED")
	web.as("ann").refuses("["+oneKey+","+payroll+"]", http.StatusForbidden)
	web.as("ann").refuses(`{"table": "absent", "keys": []}`, http.StatusForbidden)
	web.post(oneKey, http.StatusUnauthorized, "Authorization", "Bearer secret-wrong")
	refusal := web.start(web.postRequest(strings.NewReader(oneKey)))
	expect.Equal(t, "the challenge", refusal.Header.Get("WWW-Authenticate"), challenge)

	expect.Eventually(t, "each call is logged", func() bool { return strings.Count(p.log.String(), "msg=call") == 8 })
	wantText(t, p.log.String(), true, "method=HTTPLookup code=OK user=ann peer=127.0.0.1:", "code=UNAUTHENTICATED peer=",
		fmt.Sprintf(" rows=1 received_bytes=%d sent_bytes=%d ", len(oneKey), len(answer)+1))
	wantText(t, p.log.String(), false, "secret")
	expect.Equal(t, "answers", web.metric(`calls_total{code="OK",method="HTTPLookup"}`), 3)
	expect.Equal(t, "refusals", web.metric(`calls_total{code="PERMISSION_DENIED",method="HTTPLookup"}`), 3)
}

func TestWithTLSHTTPLookupsNeedIt(t *testing.T) {
	authority := certs.NewAuthority(t)
	own := authority.Issue(t, "server")
	web := serveConfig(t, Config{Tables: []string{sample.Warehouse(t, "t")}, TLS: TLSFiles{Cert: own.CertFile, Key: own.KeyFile, ClientCA: authority.CertFile}}).site()
	web.refuses(oneKey, http.StatusBadRequest, "https")
	web.over(authority.Trusting()).refuses(oneKey, http.StatusUnauthorized, "client certificate")
	expect.Equal(t, "rows", len(web.over(authority.Trusting(authority.Issue(t, "any"))).lookup(oneKey).Rows), 1)
}

func TestAWebPageCannotUseAServerOnLoopback(t *testing.T) {
	root := sample.Warehouse(t, "t")
	web := serve(t, root).site()
	for _, host := range []string{"localhost:9090", "LOCALHOST", "app.localhost", "[::1]:9090", "127.0.0.1"} {
		web.post(oneKey, http.StatusOK, "Host", host)
	}
	for _, host := range []string{"rebound.example:9090", "localhost.example", "127.0.0.1.example"} {
		wantText(t, web.post(oneKey, http.StatusForbidden, "Host", host), true, "Host")
		for path, want := range map[string]int{"/": http.StatusForbidden, "/readyz": http.StatusOK} {
			r := web.postRequest(nil, "Host", host)
			r.Method, r.URL.Path = http.MethodGet, path
			expect.Equal(t, path, web.start(r).StatusCode, want)
		}
	}
	serveConfig(t, guarded(root, account("ann", everything, nil))).site().as("ann").post(oneKey, http.StatusOK, "Host", "lake.example")

	for _, simple := range []string{"", "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"} {
		web.post(oneKey, http.StatusUnsupportedMediaType, "Origin", "https://page.example", "Content-Type", simple)
		web.post(oneKey, http.StatusOK, "Content-Type", simple)
	}
	preflight := web.postRequest(nil, "Origin", "https://page.example", "Access-Control-Request-Method", "POST")
	preflight.Method = http.MethodOptions
	headers, _ := json.Marshal(web.start(preflight).Header)
	wantText(t, string(headers), false, "Access-Control")
}
