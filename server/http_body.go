package server

import (
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/storage"
)

// readBody returns the request's body once there is memory to answer it, which release gives back. As with Flight's
// messages, a large one waits on disk until then.
func (c *httpCall) readBody() (body []byte, release func(), err error) {
	if encoding := c.request.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		err = fault.New(fault.Invalid, "the body must not be compressed, and its Content-Encoding is %q", fault.Excerpt(encoding))
		return nil, nil, withStatus(http.StatusUnsupportedMediaType, err)
	}
	disk := storage.Scratch{KeepFree: c.env.MinFreeDisk}
	defer disk.Close()
	if body, err = c.receive(&disk); err != nil {
		return nil, nil, err
	}
	size, waiting := disk.Size()+int64(len(body)), int64(len(body))
	c.env.Backlog.Add(waiting)
	defer c.env.Backlog.Add(-waiting)
	if release, err = c.env.Backlog.Admit(c.request.Context(), size*parsedRequest); err != nil || disk.Size() == 0 {
		return body, release, err
	}
	body = memory.Resize(body, int(size))
	if err := disk.ReadAt(body, 0); err != nil {
		release()
		return nil, nil, err
	}
	return body, release, nil
}

// receive leaves the whole body either in what it returns or on disk.
func (c *httpCall) receive(disk *storage.Scratch) (body []byte, err error) {
	declared, backlog := c.request.ContentLength, c.env.Backlog
	if err := c.checkSize(declared); err != nil {
		return nil, err
	}
	for size, done := int64(0), declared == 0; !done; {
		// Room grows with what has come, so a client cannot take memory by declaring a length.
		start, room := len(body), max(int64(len(body)), 16<<10)
		if declared > 0 {
			room = min(room, declared-size)
		}
		body = memory.Resize(body, start+int(room))
		backlog.Add(int64(len(body)))
		c.extend(c.control.SetReadDeadline)
		n, err := c.request.Body.Read(body[start:])
		backlog.Add(-int64(len(body)))
		c.noteReceived(int64(n))
		if body, size, done = body[:start+n], size+int64(n), errors.Is(err, io.EOF); err != nil && !done {
			return nil, c.readFailure(err)
		} else if err := c.checkSize(size); err != nil {
			return nil, err
		}
		if disk.Size() > 0 || !fitsInMemory(backlog, size) {
			if _, err := disk.Append(body); err != nil {
				return nil, err
			}
			memory.Free(body)
			body = nil
		}
	}
	return body, nil
}

func (c *httpCall) checkSize(size int64) error {
	if size > c.env.MaxRequestBytes {
		return withStatus(http.StatusRequestEntityTooLarge, tooLarge(size, c.env.MaxRequestBytes, "--max-request-bytes"))
	}
	return nil
}

func (c *httpCall) readFailure(err error) error {
	if os.IsTimeout(err) {
		return stalled(c.env.StallTimeout).Err()
	}
	return fault.New(fault.Invalid, "cannot read the whole body: %w", err)
}
