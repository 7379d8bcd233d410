package flightsql

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

const (
	cookieName = "lakeflight_session"
	// maxOptionBytes keeps the cookie within the headers that clients accept.
	maxOptionBytes = 256
	maxCookieBytes = 8 << 10

	utcZone, noZone = "utc", "none"
)

// session is a client's options. It travels in a cookie, which needs no signature as it grants nothing.
type session struct {
	QueryType string `json:"query_type,omitempty"`
	Schema    string `json:"schema,omitempty"`
	// TimestampZone is noZone to select instants as their times in UTC, with no zone in their type.
	TimestampZone string `json:"timestamp_zone,omitempty"`
	MaxStaleness  string `json:"max_staleness,omitempty"`
	// Catalog is kept only for the drivers that set one. Tables are in no catalog.
	Catalog string `json:"catalog,omitempty"`
}

func (s *session) options() map[string]*string {
	return map[string]*string{
		"query_type": &s.QueryType, "schema": &s.Schema, "timestamp_zone": &s.TimestampZone, "max_staleness": &s.MaxStaleness, "catalog": &s.Catalog,
	}
}

func (s *session) check() error {
	_, err := engine.ParseStaleness(cmp.Or(s.MaxStaleness, "0"))
	return cmp.Or(
		err,
		fault.OneOf("query_type", s.QueryType, wire.Snapshot, wire.ReadOptimized),
		fault.OneOf("timestamp_zone", s.TimestampZone, utcZone, noZone),
	)
}

// accepts reports whether a value suits one of the options.
func accepts(name, value string) bool {
	var s session
	*s.options()[name] = value
	return s.check() == nil
}

// sessionOf reads a call's cookie, and then the headers for the options that the cookie leaves open.
// It fails if these are not the options that the client last set.
func (s *Service) sessionOf(ctx context.Context) (*session, error) {
	c, err := callerOf(ctx)
	if err != nil {
		return nil, err
	}
	current, wanted := c.session.withHeaders(ctx), s.pending.wanted(c)
	if !current.readsLike(wanted.withHeaders(ctx)) {
		return nil, errCookieLost()
	}
	return &current, current.check()
}

func (s *session) withHeaders(ctx context.Context) session {
	filled := *s
	for name, value := range filled.options() {
		if headers := metadata.ValueFromIncomingContext(ctx, name); *value == "" && len(headers) > 0 {
			*value = headers[len(headers)-1]
		}
	}
	return filled
}

// readsLike reports whether two sessions give the same rows. The catalog changes none.
func (s *session) readsLike(other session) bool {
	other.Catalog = s.Catalog
	return *s == other
}

func cookieValue(ctx context.Context, name string) string {
	request := http.Request{Header: http.Header{"Cookie": metadata.ValueFromIncomingContext(ctx, "cookie")}}
	cookie, err := request.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func parseCookie(ctx context.Context) (*session, error) {
	s, value := new(session), cookieValue(ctx, cookieName)
	if value == "" {
		return s, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil || json.Unmarshal(text, s) != nil || len(text) > maxCookieBytes {
		return s, fault.New(fault.Invalid, "the cookie %s is malformed; close the session or connect again", cookieName)
	}
	return s, nil
}

func setCookie(ctx context.Context, cookie http.Cookie) error {
	return grpc.SetHeader(ctx, metadata.Pairs("set-cookie", cookie.String()))
}

func (s *Service) setOptions(ctx context.Context, body []byte) (proto.Message, error) {
	var request flight.SetSessionOptionsRequest
	if err := proto.Unmarshal(body, &request); err != nil {
		return nil, fault.New(fault.Invalid, "malformed SetSessionOptionsRequest: %w", err)
	}
	c, err := callerOf(ctx)
	if err != nil {
		return nil, err
	}
	current := s.pending.wanted(c)
	options, refused := current.options(), map[string]*flight.SetSessionOptionsResultError{}
	for name, value := range request.SessionOptions {
		text := value.GetStringValue()
		_, isText := value.GetOptionValue().(*pb.SessionOptionValue_StringValue)
		notText := !isText && value.GetOptionValue() != nil // no value at all erases the option
		switch {
		case options[name] == nil:
			refused[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidName}
		case notText || len(text) > maxOptionBytes || !accepts(name, text):
			refused[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidValue}
		default:
			*options[name] = text
		}
	}
	// A proxy may send the next statement over any connection, where nothing would know of a lost cookie.
	if !current.readsLike(c.session) && issueClientCookie(ctx) {
		return nil, errNoCookieSeen()
	} else if err := s.pending.expect(c, current); err != nil {
		return nil, err
	}
	text, err := json.Marshal(current)
	if err != nil {
		return nil, err
	}
	cookie := http.Cookie{Name: cookieName, Value: base64.RawURLEncoding.EncodeToString(text)}
	return &flight.SetSessionOptionsResult{Errors: refused}, setCookie(ctx, cookie)
}

func (s *Service) getOptions(ctx context.Context, _ []byte) (proto.Message, error) {
	current, err := s.sessionOf(ctx)
	if err != nil {
		return nil, err
	}
	current.QueryType = cmp.Or(current.QueryType, s.engine.DefaultQueryType, wire.Snapshot)
	current.Schema, current.TimestampZone = cmp.Or(current.Schema, defaultSchema), cmp.Or(current.TimestampZone, utcZone)
	values := map[string]any{}
	for name, value := range current.options() {
		values[name] = *value
	}
	options, err := flight.NewSessionOptionValues(values)
	return &flight.GetSessionOptionsResult{SessionOptions: options}, err
}

func (s *Service) closeSession(ctx context.Context, _ []byte) (proto.Message, error) {
	if c, err := callerOf(ctx); err == nil {
		s.pending.forget(c)
	}
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, setCookie(ctx, http.Cookie{Name: cookieName, MaxAge: -1})
}
