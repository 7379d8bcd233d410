package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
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
func (s *store) open(ctx context.Context, name string, head int) (storage.Object, error) {
	key, err := s.objectKey(name)
	if err != nil {
		return nil, err
	}
	o := &object{bucket: s.bucket, key: key}
	c := &call{method: http.MethodGet, key: key, header: byteRange(0, head), accept: http.StatusRequestedRangeNotSatisfiable}
	c.handle = func(response *http.Response) error {
		if response.StatusCode == c.accept {
			return nil
		}
		o.entry = nil // an earlier attempt left nothing that could be mixed
		size, err := o.check(response, 0)
		if err == nil {
			o.head = make([]byte, min(size, int64(head)))
			_, err = io.ReadFull(response.Body, o.head)
		}
		return err
	}
	if err = s.bucket.do(ctx, c); err == nil && o.entry == nil { // an empty object has no range
		c.header, c.accept = nil, 0
		err = s.bucket.do(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return o, nil
}

func byteRange(offset int64, n int) http.Header {
	return http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+int64(n)-1)}}
}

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
	c := &call{method: http.MethodGet, key: o.key, header: byteRange(offset, len(p)), accept: http.StatusRequestedRangeNotSatisfiable}
	c.handle = func(response *http.Response) error {
		if response.StatusCode == c.accept {
			if offset < o.Stat().Size {
				return o.rewritten()
			}
			return nil
		}
		size, err := o.check(response, offset)
		if err != nil || size-offset < int64(len(p)) {
			return err
		}
		n, err := io.ReadFull(response.Body, p)
		p, offset = p[n:], offset+int64(n)
		c.header = byteRange(offset, len(p))
		return err
	}
	if err := o.bucket.do(ctx, c); err != nil || len(p) == 0 {
		return err
	}
	return io.ErrUnexpectedEOF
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
		return 0, errors.New("the store did not send the range that was asked for")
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
