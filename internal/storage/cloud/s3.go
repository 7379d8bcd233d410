package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

type s3 struct {
	bucket *bucket
	name   string
	// endpoint is nil for AWS itself.
	endpoint  *url.URL
	pathStyle bool
	region    atomic.Pointer[string]
	// credentials is nil for a public bucket.
	credentials aws.CredentialsProvider
	signer      *v4.Signer
}

func newS3(b *bucket, name string) (*s3, error) {
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithLogger(logging.Nop{}))
	if err != nil { // whose text can quote a credentials file
		return nil, errors.New("the AWS configuration cannot be loaded; check AWS_PROFILE, the other AWS_ variables and the files in ~/.aws")
	}
	s := &s3{bucket: b, name: name, credentials: settings.Credentials}
	s.signer = v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	s.region.Store(new(cmp.Or(settings.Region, "us-east-1")))
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), aws.ToString(settings.BaseEndpoint)); endpoint != "" {
		if s.endpoint, err = parseEndpoint("AWS_ENDPOINT_URL", endpoint); err != nil {
			return nil, err
		}
	}
	// Certificates and DNS do not cover every name that a bucket can have.
	if s.pathStyle, err = switchedOn("AWS_S3_FORCE_PATH_STYLE", s.endpoint != nil || !hostLabel.MatchString(name)); err != nil {
		return nil, err
	}
	unsigned, err := switchedOn("AWS_NO_SIGN_REQUEST", false)
	if unsigned {
		s.credentials = nil
	}
	return s, err
}

var hostLabel = regexp.MustCompile(`^[a-z0-9-]+$`)

func switchedOn(variable string, unset bool) (bool, error) {
	switch strings.ToLower(os.Getenv(variable)) {
	case "":
		return unset, nil
	case "true", "yes", "1":
		return true, nil
	case "false", "no", "0":
		return false, nil
	}
	return false, errors.New(variable + " must be true or false")
}

func (s *s3) address(region string, c *call) string {
	base := url.URL{Scheme: "https", Host: "s3." + region + ".amazonaws.com"}
	if s.endpoint != nil {
		base = *s.endpoint
	} else if strings.HasPrefix(region, "cn-") {
		base.Host += ".cn"
	}
	if s.pathStyle {
		base.Path += "/" + s.name
	} else {
		base.Host = s.name + "." + base.Host
	}
	if c.ofBucket {
		base.Path = cmp.Or(base.Path, "/")
		return withQuery(base.String(), c.query)
	}
	return withQuery(base.String()+"/"+escapeKey(c.key), c.query)
}

func (s *s3) request(ctx context.Context, c *call) (*http.Request, error) {
	region := *s.region.Load()
	request, err := c.to(ctx, s.address(region, c))
	if err != nil || s.credentials == nil {
		return request, err
	}
	credentials, err := s.credentials.Retrieve(ctx)
	if err != nil { // whose text can quote the output of a credential process
		return nil, fault.New(fault.Unavailable, "no AWS credentials could be had from the environment, the profile, a web identity or the machine's role")
	}
	sum := sha256.Sum256(c.body)
	hash := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", hash)
	return request, s.signer.SignHTTP(ctx, credentials, request, hash, "s3", region, time.Now())
}

// corrects learns the bucket's region.
func (s *s3) corrects(response *http.Response) bool {
	region := response.Header.Get("X-Amz-Bucket-Region")
	if response.StatusCode != http.StatusMovedPermanently && response.StatusCode != http.StatusBadRequest || !hostLabel.MatchString(region) {
		return false
	}
	s.region.Store(&region)
	return response.StatusCode == http.StatusMovedPermanently || !strings.Contains(response.Request.Header.Get("Authorization"), "/"+region+"/")
}

func (*s3) tag(header http.Header) string { return unquote(header.Get("ETag")) }

func unquote(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }

type s3Listing struct {
	XMLName                             xml.Name `xml:"ListBucketResult"`
	IsTruncated                         bool
	NextContinuationToken, EncodingType string
	Contents                            []struct {
		Key, ETag    string
		Size         int64
		LastModified time.Time
	}
	CommonPrefixes []struct{ Prefix string }
}

func (s *s3) list(ctx context.Context, prefix, after, token string) (p page, err error) {
	query := url.Values{"list-type": {"2"}, "delimiter": {"/"}, "prefix": {prefix}, "encoding-type": {"url"}}
	if token != "" {
		query.Set("continuation-token", token)
	} else if after != "" {
		query.Set("start-after", after)
	}
	var listing s3Listing
	err = s.bucket.do(ctx, &call{method: http.MethodGet, key: prefix, ofBucket: true, query: query, handle: decodeWith(xml.Unmarshal, &listing)})
	if err != nil {
		return p, err
	}
	if p, err = listing.page(); err != nil {
		return p, fault.New(fault.Unavailable, "%s: %w", s.bucket.name(prefix), err)
	}
	return p, nil
}

func (l *s3Listing) page() (p page, err error) {
	if l.IsTruncated {
		if p.next = l.NextContinuationToken; p.next == "" {
			return p, errors.New("the store cut a listing short without a continuation token, so it lacks ListObjectsV2")
		}
	}
	for _, o := range l.Contents {
		p.entries = append(p.entries, storage.Entry{Name: o.Key, Size: o.Size, Modified: o.LastModified, Tag: unquote(o.ETag)})
	}
	for _, folder := range l.CommonPrefixes {
		p.entries = append(p.entries, storage.Entry{Name: folder.Prefix, Dir: true})
	}
	for i := 0; i < len(p.entries) && l.EncodingType == "url" && err == nil; i++ {
		p.entries[i].Name, err = url.QueryUnescape(p.entries[i].Name)
	}
	return p, err
}

func (s *s3) put(ctx context.Context, key string, data []byte) error {
	return s.bucket.do(ctx, &call{method: http.MethodPut, key: key, body: data})
}

type s3Upload struct {
	bucket  *bucket
	key, id string
	parts   []s3Part
}

type s3Part struct {
	PartNumber int
	ETag       string
}

func (s *s3) begin(ctx context.Context, key string) (upload, error) {
	var result struct {
		XMLName xml.Name `xml:"InitiateMultipartUploadResult"`
		ID      string   `xml:"UploadId"`
	}
	err := s.bucket.do(ctx, &call{method: http.MethodPost, key: key, query: url.Values{"uploads": {""}}, handle: decodeWith(xml.Unmarshal, &result)})
	if err != nil {
		return nil, err
	}
	return &s3Upload{bucket: s.bucket, key: key, id: result.ID}, nil
}

func (u *s3Upload) call(method string, body []byte) *call {
	return &call{method: method, key: u.key, query: url.Values{"uploadId": {u.id}}, body: body}
}

func (u *s3Upload) add(ctx context.Context, part []byte) error {
	c, number := u.call(http.MethodPut, part), len(u.parts)+1
	c.query.Set("partNumber", strconv.Itoa(number))
	c.handle = func(response *http.Response) error {
		u.parts = append(u.parts, s3Part{number, response.Header.Get("ETag")})
		return nil
	}
	return u.bucket.do(ctx, c)
}

func (u *s3Upload) finish(ctx context.Context, part []byte) error {
	if err := u.add(ctx, part); err != nil {
		return err
	}
	body, err := xml.Marshal(struct {
		XMLName xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ CompleteMultipartUpload"`
		Part    []s3Part
	}{Part: u.parts})
	if err != nil {
		return err
	}
	c := u.call(http.MethodPost, body)
	// S3 can answer 200 and then send an error.
	c.handle = decodeWith(xml.Unmarshal, new(struct {
		XMLName xml.Name `xml:"CompleteMultipartUploadResult"`
	}))
	return u.bucket.do(ctx, c)
}

func (u *s3Upload) abort(ctx context.Context) { _ = u.bucket.do(ctx, u.call(http.MethodDelete, nil)) }
