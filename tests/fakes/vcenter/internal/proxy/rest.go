package proxy

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

const (
	restPrefix    = "/rest/"
	sessionPath   = "/rest/com/vmware/cis/session"
	sessionHeader = "vmware-api-session-id"
)

// restSessions follows logins to the Automation API, which the simulator does not list.
type restSessions struct {
	// The lock also serialises the calls: the simulator's cluster modules have none of their own.
	lock  sync.Mutex
	users map[string]string
}

// serve also asks every call for a session, which the simulator's cluster modules do not.
func (s *restSessions) serve(r *http.Request, forward func() *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	if !strings.HasPrefix(r.URL.Path, restPrefix) {
		return forward()
	}
	s.lock.Lock()
	defer s.lock.Unlock()
	id, isLogin := r.Header.Get(sessionHeader), r.URL.Path == sessionPath && r.Method == http.MethodPost
	if !isLogin && s.users[id] == "" {
		refusal := httptest.NewRecorder()
		refusal.WriteHeader(http.StatusUnauthorized)
		return refusal
	}
	reply := forward()
	var login struct{ Value string }
	if isLogin && json.Unmarshal(reply.Body.Bytes(), &login) == nil {
		if s.users == nil {
			s.users = map[string]string{}
		}
		s.users[login.Value], _, _ = r.BasicAuth()
	} else if r.URL.Path == sessionPath && r.Method == http.MethodDelete {
		delete(s.users, id)
	}
	return reply
}

// RESTUsers returns the user of each open session of the Automation API.
func (p *Proxy) RESTUsers() []string {
	p.rest.lock.Lock()
	defer p.rest.lock.Unlock()
	return slices.Collect(maps.Values(p.rest.users))
}

// EndRESTSessions ends them all, as expiry would.
func (p *Proxy) EndRESTSessions() {
	p.rest.lock.Lock()
	defer p.rest.lock.Unlock()
	clear(p.rest.users)
}
