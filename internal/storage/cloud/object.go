package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// headBytes is what Open brings along, so that most metadata files take one request.
const headBytes = 256 << 10

// object reads one version of a key: that of the first response.
type object struct {
	bucket *bucket
	key    string
	head   []byte

	mu    sync.Mutex
	entry *storage.Entry
}

func (s *store) Remote(name string) (storage.Object, *storage.Allowance) {
	key, err := s.objectKey(name)
	if err != nil {
		return nil, s.bucket.allowance // Open says why
	}
	return &object{bucket: s.bucket, key: key}, s.bucket.allowance
}

func (s *store) Open(ctx context.Context, name string) (storage.Object, error) {
	return s.open(ctx, name, headBytes)
}

// Stat asks for one byte, which all three stores answer alike.
func (s *store) Stat(ctx context.Context, name string) (storage.Entry, error) {
	o, err := s.open(ctx, name, 1)
	if err != nil {
		return storage.Entry{}, err
	}
	return o.Stat(), nil
}

// open brings along the first head bytes.
func (s *store) open(ctx context.Context, name string, head int64) (storage.Object, error) {
	key, err := s.objectKey(name)
	if err != nil {
		return nil, err
	}
	o := &object{bucket: s.bucket, key: key}
	read := func(response *http.Response) error {
		o.entry = nil // an earlier attempt left nothing that could be mixed
		size, err := o.check(response, 0)
		if err == nil {
			o.head = make([]byte, min(size, head))
			_, err = io.ReadFull(response.Body, o.head)
		}
		return err
	}
	if err = o.get(ctx, &span{0, head}, read); isPastEnd(err) { // an empty object has no range
		err = o.get(ctx, &span{}, read)
	}
	if err != nil {
		return nil, err
	}
	return o, nil
}

// span is n bytes at an offset. The zero span is the whole object.
type span struct{ offset, n int64 }

// header returns the value of a Range header, which is empty for the whole object.
func (s span) header() string {
	if s.n == 0 {
		return ""
	}
	return fmt.Sprintf("bytes=%d-%d", s.offset, s.offset+s.n-1)
}

// get retries a request together with the reading of its response. Each attempt asks for what wanted then is.
func (o *object) get(ctx context.Context, wanted *span, read func(*http.Response) error) error {
	err := o.bucket.retry(ctx, o.key, func() error {
		response, err := o.bucket.get(ctx, o.key, *wanted)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return read(response)
	})
	if isMissing(err) {
		return fault.New(fault.Unavailable, "%s: %w", o.bucket.name(o.key), fs.ErrNotExist)
	}
	return err
}

func unquote(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }

func (o *object) Stat() storage.Entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.entry == nil {
		return storage.Entry{}
	}
	return *o.entry
}

func (*object) Close() error { return nil }

// ReadAt goes on from where a body was cut.
func (o *object) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if offset < int64(len(o.head)) {
		n := copy(p, o.head[offset:])
		p, offset = p[n:], offset+int64(n)
	}
	if len(p) == 0 {
		return ctx.Err()
	}
	rest := span{offset, int64(len(p))}
	err := o.get(ctx, &rest, func(response *http.Response) error {
		size, err := o.check(response, rest.offset)
		if err != nil || size-rest.offset < rest.n {
			return err
		}
		n, err := io.ReadFull(response.Body, p[rest.offset-offset:])
		rest = span{rest.offset + int64(n), rest.n - int64(n)}
		return err
	})
	switch {
	case isPastEnd(err) && rest.offset < o.Stat().Size:
		return o.rewritten()
	case isPastEnd(err), err == nil && rest.n > 0:
		return io.ErrUnexpectedEOF
	}
	return err
}

func (o *object) rewritten() error { return fault.Expired("%s was rewritten", o.bucket.name(o.key)) }

// check returns the object's size, if a response is of the one version and starts at offset.
func (o *object) check(response *http.Response, offset int64) (size int64, err error) {
	var first, last int64
	if size = response.ContentLength; response.StatusCode == http.StatusPartialContent {
		if _, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size); err != nil {
			return 0, errMalformed
		}
	}
	if first != offset || size < 0 {
		return 0, safeError{errors.New("the store did not send the range that was asked for")}
	}
	modified, _ := http.ParseTime(response.Header.Get("Last-Modified"))
	now := storage.Entry{Name: path.Base(o.key), Size: size, Modified: modified, Tag: o.bucket.tag(response.Header)}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.entry == nil {
		o.entry = &now
	} else if !o.entry.Same(now) {
		return 0, o.rewritten()
	}
	return size, nil
}
