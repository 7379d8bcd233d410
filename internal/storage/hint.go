package storage

// Hint has a local disk begin on bytes that will soon be read, so that it can work on many reads at once. It does
// nothing before the reader's first read, and no other call may run at the same time.
func (r *Reader) Hint(span Span) {
	if local, ok := r.object.(*localObject); ok && span.End > span.Start {
		beginRead(local.file, r.Offset+span.Start, span.End-span.Start)
	}
}
