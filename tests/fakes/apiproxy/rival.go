package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

const rivalPatch = `{"metadata":{"annotations":{"lab.invalid/rival":"true"}}}`

// contend writes to an object just ahead of the first patch to its finalizers,
// so that the API server itself refuses that patch as a conflict.
func (g *gate) contend(r *http.Request) {
	g.mutex.Lock()
	ending, done := g.rule.Contend, slices.Contains(g.contended, r.URL.Path)
	g.mutex.Unlock()
	if ending == "" || done || r.Method != http.MethodPatch || !strings.HasSuffix(r.URL.Path, ending) {
		return
	}
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil || !bytes.Contains(body, []byte(`"finalizers"`)) {
		return
	}

	rival := r.Clone(r.Context())
	rival.Body, rival.ContentLength = io.NopCloser(strings.NewReader(rivalPatch)), int64(len(rivalPatch))
	rival.Header.Set("Content-Type", "application/merge-patch+json")
	answer := httptest.NewRecorder()
	g.next.ServeHTTP(answer, rival)
	if answer.Code == http.StatusOK {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.contended = append(g.contended, r.URL.Path)
	}
}
