package proxy

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// smallestCompressed spares the lab's cores the replies that would gain nothing.
const smallestCompressed = 4 << 10

var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(io.Discard, gzip.BestSpeed) // the level is valid
	return compressor
}}

// send compresses a reply for a caller that accepts that, as vCenter does.
func (p *Proxy) send(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	p.plainBytes.Add(int64(len(body)))
	if !p.vcenter.Strict && !p.compressing.Load() || len(body) < smallestCompressed || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.WriteHeader(status)
		_, _ = countingWriter{w, &p.sentBytes}.Write(body)
		return
	}
	p.compressed.Add(1)
	w.Header().Set("Content-Encoding", "gzip")
	w.WriteHeader(status)
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(countingWriter{w, &p.sentBytes})
	_, _ = compressor.Write(body)
	_ = compressor.Close()
}

// Compress has a lenient vCenter compress its replies too.
func (p *Proxy) Compress() { p.compressing.Store(true) }

type countingWriter struct {
	io.Writer
	count *atomic.Int64
}

func (c countingWriter) Write(bytes []byte) (int, error) {
	c.count.Add(int64(len(bytes)))
	return c.Writer.Write(bytes)
}

const policyCookie = "vmware_pbm_session"

// keepPolicySession opens a session of the storage policy service for a call that brings none.
func (p *Proxy) keepPolicySession(w http.ResponseWriter, r *http.Request) {
	if _, err := r.Cookie(policyCookie); err != nil && strings.HasPrefix(r.URL.Path, "/pbm") {
		p.policySessions.Add(1)
		http.SetCookie(w, &http.Cookie{Name: policyCookie, Value: "open"})
	}
}

// Traffic counts what no single call shows.
func (p *Proxy) Traffic() map[string]int64 {
	return map[string]int64{
		"compressed": p.compressed.Load(), "policySessions": p.policySessions.Load(),
		"plainBytes": p.plainBytes.Load(), "sentBytes": p.sentBytes.Load(), "guestChanges": p.vcenter.GuestChanges(),
	}
}
