package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
)

// rule says whom the gate shuts out. The zero value is nobody.
type rule struct {
	// Cut is "everyone", or "cluster-api" for everyone but Mooring.
	Cut string `json:"cut"`
	// AfterWrites shuts everyone out once so many more writes have been
	// passed on. The last of them takes effect, but gets no answer.
	AfterWrites int `json:"afterWrites"`
	// Contend is the end of the names of objects whose finalizers meet a rival writer.
	Contend string `json:"contend"`
	// Mute silences every watch but those of the resource in Spare, and nothing else.
	Mute  bool   `json:"mute"`
	Spare string `json:"spare"`
	// Stall is a resource whose lists and watches get no answer.
	Stall string `json:"stall"`
	// RetryAfter answers Mooring with 429, and this many seconds to wait.
	RetryAfter int `json:"retryAfter"`
	// Flood answers Mooring with a list that never ends.
	Flood bool `json:"flood"`
	// Swallow is the name of an object, the next request for which is never answered.
	Swallow string `json:"swallow"`
}

// gate passes requests on, or leaves them unanswered as a broken network would.
type gate struct {
	next http.Handler

	mutex sync.Mutex
	rule  rule
	// changed is closed and replaced whenever the rule changes.
	changed chan struct{}
	writes  []string
	// tripped tells that the last write allowed by AfterWrites has taken effect.
	tripped bool
	// contended holds the path of each object that the rival has written to.
	contended []string
	// throttled holds the time of each 429, in seconds.
	throttled []float64
}

func newGate(next http.Handler) *gate {
	return &gate{next: next, changed: make(chan struct{}), writes: []string{}, contended: []string{}, throttled: []float64{}}
}

// set needs the mutex.
func (g *gate) set(r rule) {
	g.rule, g.tripped = r, false
	close(g.changed)
	g.changed = make(chan struct{})
}

func (r rule) shutsOut(request *http.Request) bool {
	if r.Stall != "" {
		return path.Base(request.URL.Path) == r.Stall
	}
	if r.Mute && request.URL.Query().Has("watch") {
		return path.Base(request.URL.Path) != r.Spare
	}
	return r.Cut == "everyone" || r.Cut == "cluster-api" && !isMoorings(request)
}

func isMoorings(r *http.Request) bool {
	return strings.HasPrefix(r.UserAgent(), "mooring/")
}

// isWrite leaves out Leases, which are renewed by the clock and so would make counts vary.
func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.HasPrefix(r.URL.Path, "/apis/coordination.k8s.io/")
}

// admit tells whether a request may pass, and whether it is the last write allowed.
func (g *gate) admit(r *http.Request) (admitted, last bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.rule.shutsOut(r) {
		return false, false
	}
	if !isWrite(r) {
		return true, false
	}
	g.writes = append(g.writes, r.Method+" "+r.URL.Path)
	last = g.rule.AfterWrites == 1
	g.rule.AfterWrites = max(0, g.rule.AfterWrites-1)
	if last {
		g.set(rule{Cut: "everyone"})
	}
	return true, last
}

// await returns true once the request is, or is not, shut out; false if ctx ends first.
func (g *gate) await(ctx context.Context, r *http.Request, shutOut bool) bool {
	for {
		g.mutex.Lock()
		current, changed := g.rule, g.changed
		g.mutex.Unlock()
		if current.shutsOut(r) == shutOut {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.misbehave(w, r) {
		return
	}
	g.contend(r)
	switch admitted, last := g.admit(r); {
	case last:
		g.next.ServeHTTP(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())))
		g.mutex.Lock()
		g.tripped = true
		g.mutex.Unlock()
	case admitted && g.serveUntilCut(w, r):
		return
	}
	// The client hears nothing until the network heals, and then finds its connection dead.
	g.await(r.Context(), r, false)
	panic(http.ErrAbortHandler)
}

// serveUntilCut reports whether the answer, which may be an endless watch, was completed.
func (g *gate) serveUntilCut(w http.ResponseWriter, r *http.Request) (completed bool) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		if g.await(ctx, r, true) {
			cancel()
		}
	}()
	defer func() {
		// That is how the reverse proxy gives up on a cancelled stream.
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler {
			panic(cause)
		}
	}()
	g.next.ServeHTTP(w, r.WithContext(ctx))
	return ctx.Err() == nil
}

func (g *gate) controls() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /rule", func(w http.ResponseWriter, r *http.Request) {
		var wanted rule
		if err := json.NewDecoder(r.Body).Decode(&wanted); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.set(wanted)
		_ = json.NewEncoder(w).Encode(nil)
	})
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, _ *http.Request) {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		_ = json.NewEncoder(w).Encode(map[string]any{"writes": g.writes, "tripped": g.tripped, "contended": g.contended, "throttled": g.throttled})
	})
	return mux
}
