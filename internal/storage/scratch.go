package storage

import (
	"os"
)

// Scratch is a temporary file on local disk, made at the first Append. It has no name where the
// system allows, so not even a killed process leaves it behind. Appends need the caller's lock.
type Scratch struct {
	// KeepFree is the bytes that appends leave free on the disk.
	KeepFree int64

	file  *os.File
	size  int64
	guard diskGuard
}

// Append adds data at the end, and returns its offset.
func (s *Scratch) Append(data []byte) (offset int64, err error) {
	if err := s.guard.spend(os.TempDir(), len(data), s.KeepFree); err != nil {
		return 0, err
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lakeflight-"); err != nil {
			return 0, failure(os.TempDir(), err)
		}
		_ = os.Remove(s.file.Name())
	}
	offset, s.size = s.size, s.size+int64(len(data))
	_, err = s.file.WriteAt(data, offset)
	return offset, failure(os.TempDir(), err)
}

// Size returns how many bytes the file holds.
func (s *Scratch) Size() int64 { return s.size }

// Rewind lets the next Append start over.
func (s *Scratch) Rewind() { s.size = 0 }

// Expect says that appended bytes will soon be read.
func (s *Scratch) Expect(offset int64, length int) { beginRead(s.file, offset, int64(length)) }

// ReadAt fills p with appended bytes.
func (s *Scratch) ReadAt(p []byte, offset int64) error {
	_, err := s.file.ReadAt(p, offset)
	return failure(os.TempDir(), err)
}

// Close deletes the file.
func (s *Scratch) Close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
