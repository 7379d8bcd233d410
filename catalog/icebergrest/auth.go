package icebergrest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// authorizer gives requests a fixed token, or one that it gets with OAuth2 client credentials.
type authorizer struct {
	token, credential secret
	server, scope     string
	// variable starts the names of the environment variables that hold the secrets.
	variable string

	// busy is a lock, which guards the rest.
	busy    chan struct{}
	current string
	// renew is zero if the token is not known to expire.
	renew time.Time
}

// bearer returns the token to send, or "". It gets another if the catalog has rejected the current one.
func (c *Client) bearer(ctx context.Context, rejected string) (string, error) {
	a := &c.auth
	if !a.credential.given() {
		token, err := a.token.read()
		return token, c.failure(err)
	}
	select {
	case a.busy <- struct{}{}:
		defer func() { <-a.busy }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if a.current != "" && a.current != rejected && (a.renew.IsZero() || time.Now().Before(a.renew)) {
		return a.current, nil
	}
	a.current = ""
	err := c.fetchToken(ctx)
	return a.current, err
}

func (c *Client) fetchToken(ctx context.Context) error {
	a := &c.auth
	credential, err := a.credential.read()
	if err != nil {
		return c.failure(err)
	}
	form := url.Values{"grant_type": {"client_credentials"}, "scope": {a.scope}, "client_secret": {credential}}
	if id, password, ok := strings.Cut(credential, ":"); ok {
		form.Set("client_id", id)
		form.Set("client_secret", password)
	}
	began := time.Now()
	r, err := c.send(ctx, http.MethodPost, a.server, form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	if err != nil {
		return err
	}
	var answer struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"`
	}
	if r.status != http.StatusOK {
		return c.refusal("a request for an OAuth2 token", r, form.Get("client_secret"))
	}
	if json.Unmarshal(r.body, &answer) != nil || answer.Token == "" {
		return c.unavailable("its OAuth2 server gave no access_token")
	}
	a.current, a.renew = answer.Token, time.Time{}
	if seconds, _ := answer.Seconds.Float64(); seconds > 0 {
		const longest = 24 * 60 * 60
		a.renew = began.Add(time.Duration(0.9 * min(seconds, longest) * float64(time.Second)))
	}
	return nil
}
