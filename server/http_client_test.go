package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

var description = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(openAPI) })

// postRequest returns a lookup, with headers as pairs of name and value.
func (s site) postRequest(body io.Reader, headers ...string) *http.Request {
	scheme := map[bool]string{false: "http://", true: "https://"}[s.tls != nil]
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, scheme+s.address+lookupPath, body)
	expect.NoError(s.t, err)
	r.Header.Set("Authorization", s.header)
	r.Header.Set("Content-Type", jsonType)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	return r
}

// start returns once the headers of the answer have come.
func (s site) start(r *http.Request) *http.Response {
	s.t.Helper()
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return s.network.dial(ctx, address) }
	response, err := (&http.Transport{DialContext: dial, TLSClientConfig: s.tls, DisableKeepAlives: true}).RoundTrip(r)
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return response
}

// post returns the body of an answer. It checks that, and a request that succeeds, against the OpenAPI description.
func (s site) post(body string, want int, headers ...string) string {
	s.t.Helper()
	response := s.start(s.postRequest(strings.NewReader(body), headers...))
	answer, err := io.ReadAll(response.Body)
	expect.NoError(s.t, err)
	if response.StatusCode != want {
		s.t.Errorf("%.200s: got %s, want %d: %.500s", body, response.Status, want, answer)
	}
	input := s.described(body)
	if want == http.StatusOK {
		expect.NoError(s.t, openapi3filter.ValidateRequest(s.t.Context(), input))
	}
	expect.NoError(s.t, openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: response.StatusCode, Header: response.Header,
		Body: io.NopCloser(bytes.NewReader(answer)), Options: input.Options,
	}))
	return strings.TrimSuffix(string(answer), "\n")
}

func (s site) described(body string) *openapi3filter.RequestValidationInput {
	document, err := description()
	expect.NoError(s.t, err)
	path := document.Paths.Find(lookupPath)
	return &openapi3filter.RequestValidationInput{
		Request: s.postRequest(strings.NewReader(body)),
		Route:   &routers.Route{Spec: document, Path: lookupPath, PathItem: path, Method: http.MethodPost, Operation: path.Post},
		Options: &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
}

// refuses checks a failure's status, and what its body mentions.
func (s site) refuses(body string, want int, mentions ...string) {
	s.t.Helper()
	wantText(s.t, s.post(body, want), true, mentions...)
}

type jsonAnswer struct {
	Version string
	Rows    []map[string]json.RawMessage
}

func (s site) lookup(body string) (answer jsonAnswer) {
	s.t.Helper()
	expect.NoError(s.t, json.Unmarshal([]byte(s.post(body, http.StatusOK)), &answer))
	return answer
}
