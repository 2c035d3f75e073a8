// Package compress packs boot data.
package compress

import (
	"bytes"
	"compress/gzip"
	"sync"
)

// writers are reused, since each takes about a megabyte.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Gzip returns data in the gzip format.
func Gzip(data []byte) []byte {
	var compressed bytes.Buffer
	w, _ := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	w.Reset(&compressed)
	_, _ = w.Write(data) // Writing to memory cannot fail.
	_ = w.Close()
	return compressed.Bytes()
}
