// Package icebergrest is a client of the Iceberg REST catalog protocol, for listing and loading tables.
package icebergrest

import (
	"cmp"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// The parameters that a catalog's URI may have.
const (
	warehouseParameter      = "warehouse"
	scopeParameter          = "scope"
	oauthServerParameter    = "oauth2-server-uri"
	tokenFileParameter      = "token-file"
	credentialFileParameter = "credential-file"
)

var (
	parameters  = []string{warehouseParameter, scopeParameter, oauthServerParameter, tokenFileParameter, credentialFileParameter}
	namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

// New reads NAME=URI, and the catalog's secrets. It makes no request, and its errors repeat nothing of the URI.
func New(spec string, timeout time.Duration) (*Client, error) {
	name, uri, _ := strings.Cut(spec, "=")
	if !namePattern.MatchString(name) || uri == "" {
		return nil, fault.New(fault.Invalid, "--catalog must be NAME=URI, with a name of letters, digits, _ and -")
	}
	variable := "LAKEFLIGHT_CATALOG_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_"
	invalid := func(format string, args ...any) (*Client, error) {
		return nil, fault.New(fault.Invalid, "--catalog "+name+": "+format, args...)
	}
	base, ok := parseURL(uri)
	if !ok {
		return invalid("the URI must be http://HOST/PATH or https://HOST/PATH")
	}
	query, err := url.ParseQuery(base.RawQuery)
	switch {
	case base.User != nil || query.Has("token") || query.Has("credential"):
		return invalid("a secret cannot be in the URI; set %sTOKEN or %sCREDENTIAL, or give %s or %s", variable, variable, tokenFileParameter, credentialFileParameter)
	case err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(query)), func(p string) bool { return !slices.Contains(parameters, p) }):
		return invalid("the parameters of the URI can only be %q", parameters)
	}
	base.RawQuery, base.Fragment = "", ""
	c := &Client{
		Name: name, base: strings.TrimSuffix(strings.TrimRight(base.String(), "/"), "/v1"), warehouse: query.Get(warehouseParameter),
		Loopback: base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback(),
		http: &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: concurrency, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true},
			Timeout:   cmp.Or(timeout, 30*time.Second),
			// A redirect would take the secrets along.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	c.auth = authorizer{
		token:      secret{os.Getenv(variable + "TOKEN"), query.Get(tokenFileParameter)},
		credential: secret{os.Getenv(variable + "CREDENTIAL"), query.Get(credentialFileParameter)},
		server:     cmp.Or(query.Get(oauthServerParameter), c.base+"/v1/oauth/tokens"),
		scope:      cmp.Or(query.Get(scopeParameter), "catalog"),
		variable:   variable, busy: make(chan struct{}, 1),
	}
	if server, ok := parseURL(c.auth.server); !ok || server.User != nil {
		return invalid("%s must be an http or https URL without a password", oauthServerParameter)
	}
	if c.auth.token.given() && c.auth.credential.given() {
		return invalid("it has both a token and a credential; give one")
	}
	for _, s := range []secret{c.auth.token, c.auth.credential} {
		if _, err := s.read(); err != nil {
			return invalid("%w", err)
		}
	}
	return c, nil
}

func parseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// secret is given itself, or by a file that is read each time, since it may be replaced.
type secret struct{ text, file string }

func (s secret) given() bool { return s != secret{} }

func (s secret) read() (string, error) {
	if s.file != "" {
		data, err := os.ReadFile(s.file)
		if err != nil {
			return "", err
		}
		s.text = string(data)
	}
	return strings.TrimSpace(strings.TrimPrefix(s.text, "\ufeff")), nil
}
