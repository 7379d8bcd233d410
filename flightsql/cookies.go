package flightsql

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"google.golang.org/grpc/metadata"

	"github.com/lakeflight/lakeflight/internal/fault"
)

const (
	// clientCookie tells apart the clients that share a proxy's connection, and shows that they return cookies.
	clientCookie = "lakeflight_client"
	// maxPending bounds what one connection remembers, and maxClientBytes what it takes for a client's name.
	maxPending, maxClientBytes = 1024, 64
)

// pendingOptions holds the options that were set on a connection and whose cookie has not come back yet.
// Until it does, the client's statements are refused, as they would give other rows than it asked for. ADBC
// drops cookies by default, and now and then stores one late when they are on.
//
// The options are not simply applied: a client without cookies would come to rely on that, and would
// silently lose them whenever gRPC connects again.
type pendingOptions struct {
	lock sync.Mutex
	// set has the options that each caller last set.
	set map[caller]session
}

// caller is what a call's cookies show of its client.
type caller struct {
	client  string
	session session
}

func callerOf(ctx context.Context) (caller, error) {
	options, err := parseCookie(ctx)
	return caller{clientOf(ctx), *options}, err
}

// clientOf is empty for a client that has the connection to itself, and for one without the cookie.
func clientOf(ctx context.Context) string {
	if client := cookieValue(ctx, clientCookie); isProxied(ctx) && len(client) <= maxClientBytes {
		return client
	}
	return ""
}

// wanted returns the options that a caller last set, which are those of its cookie unless it lost one.
func (o *pendingOptions) wanted(c caller) session {
	o.lock.Lock()
	defer o.lock.Unlock()
	for before, after := range o.set {
		if before.client == c.client && after == c.session {
			delete(o.set, before)
		}
	}
	if after, lost := o.set[c]; lost {
		return after
	}
	return c.session
}

// expect notes that a caller's next calls must bring these options.
func (o *pendingOptions) expect(c caller, options session) error {
	o.lock.Lock()
	defer o.lock.Unlock()
	if len(o.set) >= maxPending {
		return fault.New(fault.Exhausted, "%d sessions on this connection have set options and not used them; give the options as headers", maxPending)
	} else if o.set == nil {
		o.set = map[caller]session{}
	}
	stale := []caller{c}
	if earlier, lost := o.set[c]; lost { // whose cookie may yet come
		stale = append(stale, caller{c.client, earlier})
	}
	for _, before := range stale {
		if o.set[before] = options; options.readsLike(before.session) {
			delete(o.set, before)
		}
	}
	return nil
}

// forget lets a caller go on with the options of its cookie.
func (o *pendingOptions) forget(c caller) {
	o.lock.Lock()
	defer o.lock.Unlock()
	delete(o.set, c)
}

func errCookieLost() error {
	return fault.New(fault.Precondition, "session options were set, but the client did not send their cookie; give them as headers, "+
		"or turn cookies on (in ADBC, adbc.flight.sql.rpc.with_cookie_middleware) and set them again")
}

// isProxied reports whether other clients may share the call's connection, and its client may use others.
func isProxied(ctx context.Context) bool {
	return slices.ContainsFunc([]string{"forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip"}, func(name string) bool {
		return len(metadata.ValueFromIncomingContext(ctx, name)) > 0
	})
}

// issueClientCookie gives a client behind a proxy the cookie that identifies it, unless it sent one, and reports whether it did.
func issueClientCookie(ctx context.Context) (issued bool) {
	if issued = isProxied(ctx) && clientOf(ctx) == ""; issued {
		_ = setCookie(ctx, http.Cookie{Name: clientCookie, Value: rand.Text()}) // which fails only once the answer has begun
	}
	return issued
}

func errNoCookieSeen() error {
	return fault.New(fault.Precondition, "behind a proxy, session options are taken only from a client that has sent back a cookie; "+
		"give them as headers, or turn cookies on (in ADBC, adbc.flight.sql.rpc.with_cookie_middleware) and set them again")
}
