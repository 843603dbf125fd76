package main

import (
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
)

// misbehave answers in the API server's place if the rule says so, and reports whether it has.
func (g *gate) misbehave(w http.ResponseWriter, r *http.Request) bool {
	if !isMoorings(r) {
		return false
	}
	g.mutex.Lock()
	current := g.rule
	if current.RetryAfter > 0 {
		g.throttled = append(g.throttled, float64(time.Now().UnixMilli())/1000)
	}
	swallowed := current.Swallow == path.Base(r.URL.Path)
	if swallowed {
		g.rule.Swallow = ""
	}
	g.mutex.Unlock()

	switch {
	case swallowed:
		// The server notices that a client has gone only once it has read the request.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	case current.RetryAfter > 0:
		w.Header().Set("Retry-After", strconv.Itoa(current.RetryAfter))
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
	case current.Flood:
		items := strings.Repeat(`{"metadata":{"name":"a"}},`, 4096)
		_, err := io.WriteString(w, `{"metadata":{},"items":[`)
		for err == nil {
			_, err = io.WriteString(w, items)
		}
	default:
		return false
	}
	return true
}
