package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// gcs speaks the JSON API.
type gcs struct {
	bucket         *bucket
	name, endpoint string
	// anonymous is for an emulator without a credentials file.
	anonymous bool

	mu     sync.Mutex
	tokens oauth2.TokenSource
}

func newGCS(b *bucket, name string) (*gcs, error) {
	g := &gcs{bucket: b, name: name, endpoint: "https://storage.googleapis.com"}
	if host := os.Getenv("STORAGE_EMULATOR_HOST"); host != "" {
		if !strings.Contains(host, "://") {
			host = "http://" + host
		}
		endpoint, err := parseEndpoint("STORAGE_EMULATOR_HOST", host)
		if err != nil {
			return nil, err
		}
		g.endpoint, g.anonymous = endpoint.String(), os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") == ""
	}
	return g, nil
}

// token looks for credentials at the first request, since that may ask the machine's metadata server.
// The library's errors can quote them.
func (g *gcs) token() (*oauth2.Token, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tokens == nil {
		ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: g.bucket.transport, Timeout: g.bucket.timeout})
		tokens, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/devstorage.read_write")
		if err != nil {
			return nil, fault.New(fault.Unavailable, "no Google credentials could be had from GOOGLE_APPLICATION_CREDENTIALS, gcloud or the machine's service account")
		}
		g.tokens = tokens
	}
	token, err := g.tokens.Token()
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < 500 {
		return nil, fault.New(fault.Unavailable, "Google refused the credentials with status %d", refused.Response.StatusCode)
	} else if err != nil {
		return nil, errors.New("the Google credentials gave no access token")
	}
	return token, nil
}

func (g *gcs) request(ctx context.Context, c *call) (*http.Request, error) {
	address, query := g.endpoint+"/storage/v1/b/"+g.name+"/o", c.query
	if !c.ofBucket {
		if address += "/" + escape(c.key); c.method == http.MethodGet {
			query = url.Values{"alt": {"media"}}
		}
	}
	request, err := c.to(ctx, cmp.Or(c.address, withQuery(address, query)))
	if err != nil || g.anonymous {
		return request, err
	}
	token, err := g.token()
	if err != nil {
		return nil, err
	}
	token.SetAuthHeader(request)
	return request, nil
}

func (*gcs) corrects(*http.Response) bool { return false }

func (*gcs) tag(header http.Header) string { return header.Get("X-Goog-Generation") }

type gcsListing struct {
	Kind, NextPageToken string
	Prefixes            []string
	Items               []struct {
		Name, Generation string
		Size             int64 `json:",string"`
		Updated          time.Time
	}
}

func (g *gcs) list(ctx context.Context, prefix, after, token string) (page, error) {
	query := url.Values{"delimiter": {"/"}, "prefix": {prefix}, "fields": {"kind,nextPageToken,prefixes,items(name,generation,size,updated)"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	if after != "" {
		query.Set("startOffset", after)
	}
	var listing gcsListing
	err := g.bucket.do(ctx, &call{method: http.MethodGet, key: prefix, ofBucket: true, query: query, handle: func(response *http.Response) error {
		if err := decodeWith(json.Unmarshal, &listing)(response); err != nil || listing.Kind == "storage#objects" {
			return err
		}
		return errMalformed // any other JSON would pass for an empty folder
	}})
	p := page{next: listing.NextPageToken}
	for _, o := range listing.Items {
		p.entries = append(p.entries, storage.Entry{Name: o.Name, Size: o.Size, Modified: o.Updated, Tag: o.Generation})
	}
	for _, folder := range listing.Prefixes {
		p.entries = append(p.entries, storage.Entry{Name: folder, Dir: true})
	}
	return p, err
}

func (g *gcs) uploadCall(key, kind string) *call {
	address := withQuery(g.endpoint+"/upload/storage/v1/b/"+g.name+"/o", url.Values{"uploadType": {kind}, "name": {key}})
	return &call{method: http.MethodPost, key: key, ofBucket: true, address: address}
}

func (g *gcs) put(ctx context.Context, key string, data []byte) error {
	c := g.uploadCall(key, "media")
	c.body, c.header = data, http.Header{"Content-Type": {"application/octet-stream"}}
	return g.bucket.do(ctx, c)
}

// gcsUpload is a resumable upload. Its address is a secret.
type gcsUpload struct {
	bucket       *bucket
	key, address string
	sent         int64
}

func (g *gcs) begin(ctx context.Context, key string) (upload, error) {
	u := &gcsUpload{bucket: g.bucket, key: key}
	c := g.uploadCall(key, "resumable")
	c.body, c.header = []byte("{}"), http.Header{"Content-Type": {"application/json"}}
	c.handle = func(response *http.Response) error {
		session, err := response.Location()
		if err != nil {
			return errMalformed
		}
		u.address = g.endpoint + session.RequestURI() // the token goes to no other host
		return nil
	}
	if err := g.bucket.do(ctx, c); err != nil {
		return nil, err
	}
	return u, nil
}

func (u *gcsUpload) call(part []byte, total string) *call {
	place := fmt.Sprintf("bytes %d-%d/%s", u.sent, u.sent+int64(len(part))-1, total)
	u.sent += int64(len(part))
	return &call{method: http.MethodPut, key: u.key, ofBucket: true, address: u.address, body: part, header: http.Header{"Content-Range": {place}}}
}

// add sends a whole part again unless all of it was kept. The store ignores the bytes that it has.
func (u *gcsUpload) add(ctx context.Context, part []byte) error {
	c := u.call(part, "*")
	c.accept, c.handle = http.StatusPermanentRedirect, func(response *http.Response) error {
		if response.Header.Get("Range") != fmt.Sprint("bytes=0-", u.sent-1) {
			return errors.New("the store kept only some of a part")
		}
		return nil
	}
	return u.bucket.do(ctx, c)
}

func (u *gcsUpload) finish(ctx context.Context, part []byte) error {
	return u.bucket.do(ctx, u.call(part, fmt.Sprint(u.sent+int64(len(part)))))
}

func (u *gcsUpload) abort(ctx context.Context) {
	_ = u.bucket.do(ctx, &call{method: http.MethodDelete, key: u.key, address: u.address})
}
