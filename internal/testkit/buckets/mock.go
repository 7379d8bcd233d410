// Package buckets gives tests object stores on loopback: a mock of S3 that can fail on demand, and real
// servers. Each sets the environment so that nothing else is asked, not even for credentials.
package buckets

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// The credentials of every S3 here.
const (
	AccessKey    = "test-access-key"
	SecretKey    = "test-SECRET-key"
	SessionToken = "test-SECRET-token"
)

// Isolate clears what the environment says about any cloud, and turns off the metadata services.
func Isolate(t *testing.T) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "GOOGLE_", "STORAGE_EMULATOR_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	t.Setenv("AWS_CONFIG_FILE", none)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", none)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
}

// UseS3 makes an endpoint the environment's S3.
func UseS3(t *testing.T, endpoint string) {
	Isolate(t)
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", SecretKey)
}

// Interceptor stands before a Mock, whose own answer is serve.
type Interceptor func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Mock is an S3 whose buckets are the folders in a folder. It checks no signature, and takes no parts.
type Mock struct {
	// Ragged makes every other page of a listing empty, and gives the rest one key.
	Ragged atomic.Bool

	dir       string
	intercept atomic.Pointer[Interceptor]
	files     sync.RWMutex
}

// NewMock serves a folder as the environment's S3 until the test ends.
func NewMock(t *testing.T, dir string) *Mock {
	m := &Mock{dir: dir}
	m.Intercept(nil)
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	UseS3(t, server.URL)
	t.Setenv("AWS_SESSION_TOKEN", SessionToken)
	return m
}

func (m *Mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	(*m.intercept.Load())(w, r, m.serve)
}

// Intercept replaces the interceptor. With nil, requests are served as they are.
func (m *Mock) Intercept(intercept Interceptor) {
	if intercept == nil {
		intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) }
	}
	m.intercept.Store(&intercept)
}

// Refuse answers with an error whose message quotes the request's credentials, as S3's can. It is in JSON for GCS,
// and otherwise in the XML of S3 and Azure.
func Refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	w.WriteHeader(status)
	message := fmt.Sprint(r.Header, r.URL)
	if strings.Contains(r.URL.Path, "/storage/v1/") {
		_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"message": message, "errors": []any{map[string]string{"reason": code}}}})
		return
	}
	_ = xml.NewEncoder(w).Encode(struct {
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
	}{Code: code, Message: message})
}

// Cut sends half of an answer. It then drops the connection, after waiting for the client to give up if stall is set.
func Cut(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc, stall bool) {
	whole := httptest.NewRecorder()
	serve(whole, r)
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	if _ = http.NewResponseController(w).Flush(); stall && whole.Body.Len() > 0 {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// IsListing reports whether a request lists keys.
func IsListing(r *http.Request) bool { return r.URL.Query().Has("list-type") }

func (m *Mock) serve(w http.ResponseWriter, r *http.Request) {
	bucket, _, _ := strings.Cut(r.URL.Path[1:], "/")
	file := filepath.Join(m.dir, r.URL.Path)
	switch _, err := os.Stat(filepath.Join(m.dir, bucket)); {
	case err != nil:
		Refuse(w, r, http.StatusNotFound, "NoSuchBucket")
	case IsListing(r):
		m.list(w, file, r.URL.Query())
	case r.Method == http.MethodPut:
		if data, err := io.ReadAll(r.Body); err != nil || m.write(file, data) != nil {
			Refuse(w, r, http.StatusInternalServerError, "InternalError")
		}
	case r.Method == http.MethodDelete:
		_ = os.Remove(file)
		w.WriteHeader(http.StatusNoContent)
	default:
		data, o, ok := m.read(file)
		if !ok {
			Refuse(w, r, http.StatusNotFound, "NoSuchKey")
			return
		}
		w.Header().Set("ETag", o.ETag)
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", o.LastModified, bytes.NewReader(data))
	}
}

func (m *Mock) write(file string, data []byte) error {
	m.files.Lock()
	defer m.files.Unlock()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

type listedObject struct {
	Key, ETag    string
	Size         int
	LastModified time.Time
}

func (m *Mock) read(file string) ([]byte, listedObject, bool) {
	m.files.RLock()
	defer m.files.RUnlock()
	data, readErr := os.ReadFile(file)
	info, err := os.Stat(file)
	if readErr != nil || err != nil {
		return nil, listedObject{}, false
	}
	return data, listedObject{ETag: fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(data)), Size: len(data), LastModified: info.ModTime().Truncate(time.Second)}, true
}

// list gives tokens that hold the last name so far, after a letter that says whether the page is to be empty.
func (m *Mock) list(w http.ResponseWriter, bucket string, query url.Values) {
	type folder struct{ Prefix string }
	page := struct {
		XMLName                             xml.Name `xml:"ListBucketResult"`
		IsTruncated                         bool
		NextContinuationToken, EncodingType string
		Contents                            []listedObject
		CommonPrefixes                      []folder
	}{EncodingType: "url"}
	prefix, token, ragged := query.Get("prefix"), query.Get("continuation-token"), m.Ragged.Load()
	prefix, start := path.Split(prefix)
	after := max(token[min(len(token), 1):], strings.TrimPrefix(query.Get("start-after"), prefix))
	entries, _ := os.ReadDir(filepath.Join(bucket, prefix))
	if ragged && !strings.HasPrefix(token, "k") {
		entries, page.IsTruncated, page.NextContinuationToken = nil, true, "k"+after
	}
	for _, e := range entries {
		if e.Name() <= after || !strings.HasPrefix(e.Name(), start) {
			continue
		}
		if key := url.QueryEscape(prefix + e.Name()); e.IsDir() {
			page.CommonPrefixes = append(page.CommonPrefixes, folder{key + "/"})
		} else if _, o, ok := m.read(filepath.Join(bucket, prefix, e.Name())); ok {
			o.Key = key
			page.Contents = append(page.Contents, o)
		}
		if ragged {
			page.IsTruncated, page.NextContinuationToken = true, "e"+e.Name()
			break
		}
	}
	_ = xml.NewEncoder(w).Encode(page)
}
