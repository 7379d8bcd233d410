package cloud

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// azure speaks the Blob API, which also serves accounts with a hierarchical namespace.
type azure struct {
	bucket    *bucket
	container string
	*azureAccount
}

const azureStartFrom = "startFrom"

// newAzure is given CONTAINER@ACCOUNT.dfs.SUFFIX.
func newAzure(b *bucket, name string) (*azure, error) {
	container, host, _ := strings.Cut(name, "@")
	accountName, suffix, _ := strings.Cut(host, ".dfs.")
	account, err := findAzureAccount(accountName, suffix)
	return &azure{bucket: b, container: container, azureAccount: account}, err
}

func (a *azure) request(ctx context.Context, c *call) (*http.Request, error) {
	address := a.endpoint + "/" + a.container
	if !c.ofBucket {
		address += "/" + escapeKey(c.key)
	}
	query := url.Values{}
	maps.Copy(query, a.signature)
	maps.Copy(query, c.query)
	request, err := c.to(ctx, withQuery(address, query))
	if err != nil {
		return nil, err
	}
	version := "2021-08-06"
	if query.Has(azureStartFrom) {
		version = "2026-02-06" // the first that has it
	}
	request.Header.Set("X-Ms-Version", version)
	request.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
	return request, a.authorize(request)
}

func (*azure) corrects(*http.Response) bool { return false }

func (*azure) tag(header http.Header) string { return unquote(header.Get("ETag")) }

type azureName struct {
	Text    string `xml:",chardata"`
	Encoded bool   `xml:",attr"`
}

type azureListing struct {
	XMLName xml.Name `xml:"EnumerationResults"`
	Blobs   []struct {
		Name     azureName
		Size     int64  `xml:"Properties>Content-Length"`
		Modified string `xml:"Properties>Last-Modified"`
		Tag      string `xml:"Properties>Etag"`
		IsFolder string `xml:"Metadata>hdi_isfolder"`
		Kind     string `xml:"Properties>ResourceType"`
	} `xml:"Blobs>Blob"`
	Folders    []azureName `xml:"Blobs>BlobPrefix>Name"`
	NextMarker string
}

func (a *azure) list(ctx context.Context, prefix, after, token string) (page, error) {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "delimiter": {"/"}, "include": {"metadata"}}
	if prefix != "" {
		query.Set("prefix", prefix)
	}
	if token != "" {
		query.Set("marker", token)
	}
	if after != "" {
		query.Set(azureStartFrom, after)
	}
	var listing azureListing
	err := a.bucket.do(ctx, &call{method: http.MethodGet, key: prefix, ofBucket: true, query: query, handle: decodeWith(xml.Unmarshal, &listing)})
	p := page{next: listing.NextMarker}
	add := func(name azureName, e storage.Entry) {
		if e.Name = name.Text; name.Encoded {
			var bad error
			if e.Name, bad = url.PathUnescape(name.Text); bad != nil {
				err = cmp.Or(err, fault.New(fault.Unavailable, "%s: %w", a.bucket.name(prefix), errMalformed))
			}
		}
		p.entries = append(p.entries, e)
	}
	for _, blob := range listing.Blobs {
		modified, _ := http.ParseTime(blob.Modified)
		isFolder := strings.EqualFold(blob.IsFolder, "true") || blob.Kind == "directory"
		add(blob.Name, storage.Entry{Dir: isFolder, Size: blob.Size, Modified: modified, Tag: unquote(blob.Tag)})
	}
	for _, name := range listing.Folders {
		add(name, storage.Entry{Dir: true})
	}
	return p, err
}

func (a *azure) put(ctx context.Context, key string, data []byte) error {
	return a.bucket.do(ctx, &call{method: http.MethodPut, key: key, body: data, header: http.Header{"X-Ms-Blob-Type": {"BlockBlob"}}})
}

type azureUpload struct {
	bucket *bucket
	// id keeps these blocks apart from those of another writer of the key.
	key, id string
	blocks  []string
}

func (a *azure) begin(_ context.Context, key string) (upload, error) {
	return &azureUpload{bucket: a.bucket, key: key, id: rand.Text()}, nil
}

func (u *azureUpload) add(ctx context.Context, part []byte) error {
	block := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.24s%06d", u.id, len(u.blocks)))
	u.blocks = append(u.blocks, block)
	return u.bucket.do(ctx, &call{method: http.MethodPut, key: u.key, query: url.Values{"comp": {"block"}, "blockid": {block}}, body: part})
}

func (u *azureUpload) finish(ctx context.Context, part []byte) error {
	if err := u.add(ctx, part); err != nil {
		return err
	}
	body, err := xml.Marshal(struct {
		XMLName xml.Name `xml:"BlockList"`
		Latest  []string
	}{Latest: u.blocks})
	if err != nil {
		return err
	}
	return u.bucket.do(ctx, &call{method: http.MethodPut, key: u.key, query: url.Values{"comp": {"blocklist"}}, body: append([]byte(xml.Header), body...)})
}

// abort leaves the blocks to Azure, which drops uncommitted ones after a week.
func (*azureUpload) abort(context.Context) {}
