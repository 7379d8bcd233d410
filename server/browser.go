package server

import (
	"context"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// Any web page can make a browser send requests to a server that only its user can reach. These checks keep such a
// page from running lookups and from reading answers.

const jsonType = "application/json"

type loopbackOnlyKey struct{}

// noteListener marks the requests of a listener whose only protection is that it is on loopback.
func (g guard) noteListener(ctx context.Context, l net.Listener) context.Context {
	if address, ok := l.Addr().(*net.TCPAddr); ok && address.IP.IsLoopback() && g.users == nil && g.certificates == nil {
		return context.WithValue(ctx, loopbackOnlyKey{}, true)
	}
	return ctx
}

// checkHost refuses such a request if it came by a name that a stranger's DNS could point at loopback. A browser
// would let that stranger's page read the answer.
func checkHost(r *http.Request) error {
	if r.Context().Value(loopbackOnlyKey{}) == nil {
		return nil
	}
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return nil
	} else if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	return fault.New(fault.Denied, "a server on loopback without users takes only localhost or an IP address as Host, not %q; "+
		"have a proxy send Host: localhost, or add users", fault.Excerpt(host))
}

// checkContentType refuses a browser's POST that is not declared as JSON. To declare that, a page of another origin
// needs the server's consent, which is never given. Other clients send no Origin, and may declare anything.
func checkContentType(r *http.Request) error {
	if r.Header["Origin"] == nil {
		return nil
	}
	if declared, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); declared == jsonType {
		return nil
	}
	return withStatus(http.StatusUnsupportedMediaType, fault.New(fault.Invalid, "a request from a browser needs Content-Type: %s", jsonType))
}
