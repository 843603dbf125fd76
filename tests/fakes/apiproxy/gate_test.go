package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"
	"time"
)

// fixture is a gate in front of a server that reports each path it is asked for.
type fixture struct {
	*gate
	url     string
	arrived chan string
}

func setUp(t *testing.T) fixture {
	arrived := make(chan string, 10)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived <- r.URL.Path
		if r.URL.Path == "/watch" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			arrived <- "watch ended"
		}
	}))
	t.Cleanup(upstream.Close)
	target, _ := url.Parse(upstream.URL)
	g := newGate(httputil.NewSingleHostReverseProxy(target))
	front := httptest.NewServer(g)
	t.Cleanup(front.Close)
	return fixture{g, front.URL, arrived}
}

func (f fixture) apply(r rule) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.set(r)
}

func (f fixture) expect(t *testing.T, agent, method, path string, answered bool) {
	t.Helper()
	client := http.Client{Timeout: 200 * time.Millisecond}
	if answered {
		client.Timeout = time.Minute
	}
	request, _ := http.NewRequest(method, f.url+path, nil)
	request.Header.Set("User-Agent", agent)
	response, err := client.Do(request)
	if err == nil {
		response.Body.Close()
	}
	if answered != (err == nil) || err != nil && !err.(*url.Error).Timeout() {
		t.Fatalf("%s %s by %s: want answered=%v, got error %v", method, path, agent, answered, err)
	}
}

func TestACutSilencesOnlyThoseItNames(t *testing.T) {
	f := setUp(t)
	f.apply(rule{Cut: "cluster-api"})
	f.expect(t, "manager/v1", "GET", "/", false)
	f.expect(t, "mooring/0.1", "GET", "/", true)
	f.apply(rule{Cut: "everyone"})
	f.expect(t, "mooring/0.1", "GET", "/", false)
	f.apply(rule{})
	f.expect(t, "manager/v1", "GET", "/", true)
}

func TestAWatchStallsInACutAndBreaksOnHealing(t *testing.T) {
	f := setUp(t)
	response, err := http.Get(f.url + "/watch")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	ended := make(chan error, 1)
	go func() {
		_, err := io.ReadAll(response.Body)
		ended <- err
	}()
	<-f.arrived
	f.apply(rule{Cut: "everyone"})
	<-f.arrived
	select {
	case err := <-ended:
		t.Fatalf("the client learnt of the cut: %v", err)
	case <-time.After(200 * time.Millisecond):
	}
	f.apply(rule{})
	if <-ended == nil {
		t.Fatal("the watch ended cleanly")
	}
}

func TestTheLastAllowedWriteTakesEffectUnanswered(t *testing.T) {
	f := setUp(t)
	const lease = "/apis/coordination.k8s.io/v1/leases"
	f.apply(rule{AfterWrites: 2})
	f.expect(t, "mooring/0.1", "POST", "/first", true)
	f.expect(t, "mooring/0.1", "PUT", lease, true)
	f.expect(t, "mooring/0.1", "PATCH", "/second", false)
	got := []string{<-f.arrived, <-f.arrived, <-f.arrived}
	f.expect(t, "mooring/0.1", "PATCH", "/third", false)
	if !slices.Equal(got, []string{"/first", lease, "/second"}) || len(f.arrived) > 0 {
		t.Fatalf("the API server got %v and %d more", got, len(f.arrived))
	}
}
