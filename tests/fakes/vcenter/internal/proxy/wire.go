package proxy

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"
)

// smallestCompressed spares the lab's cores the replies that would gain nothing.
const smallestCompressed = 4 << 10

var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(io.Discard, gzip.BestSpeed) // the level is valid
	return compressor
}}

// send compresses a reply for a caller that accepts that, as vCenter does.
func (p *Proxy) send(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	if !p.vcenter.Strict || len(body) < smallestCompressed || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.WriteHeader(status)
		_, _ = w.Write(body)
		return
	}
	p.compressed.Add(1)
	w.Header().Set("Content-Encoding", "gzip")
	w.WriteHeader(status)
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(w)
	_, _ = compressor.Write(body)
	_ = compressor.Close()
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
	return map[string]int64{"compressed": p.compressed.Load(), "policySessions": p.policySessions.Load()}
}
