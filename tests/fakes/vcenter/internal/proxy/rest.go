package proxy

import (
	"bytes"
	"cmp"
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
	modulesPath   = "/rest/vcenter/cluster/modules"
	sessionHeader = "vmware-api-session-id"
)

// restSessions follows logins to the Automation API, which the simulator does not list.
type restSessions struct {
	// The lock also serialises the calls: the simulator's cluster modules have none of their own.
	lock  sync.Mutex
	users map[string]string
}

// restPrivileges is by a call's action or, if it has none, by its method and path.
var restPrivileges = map[string][]string{
	"deploy":                         {"VApp.Import", "VirtualMachine.Config.AddNewDisk", "VirtualMachine.Config.AdvancedConfig", "Network.Assign", "Datastore.AllocateSpace"},
	"sync":                           {"ContentLibrary.SyncLibraryItem"},
	"attach-multiple-tags-to-object": {"InventoryService.Tagging.AttachTag", "InventoryService.Tagging.ObjectAttachable"},
	"POST " + modulesPath:            {"Host.Inventory.EditCluster"},
}

// serveREST adds to the simulator's answers what vCenter's have.
func (p *Proxy) serveREST(r *http.Request, body []byte) *httptest.ResponseRecorder {
	action := cmp.Or(r.URL.Query().Get("~action"), r.Method+" "+r.URL.Path)
	if lacking := p.vcenter.Lacks(restPrivileges[action]...); lacking != "" {
		return refusal(http.StatusForbidden, "unauthorized", "The user lacks the privilege "+lacking+".")
	}
	forward := func() *httptest.ResponseRecorder {
		return p.rest.serve(r, func() *httptest.ResponseRecorder { return p.forward(r, body) })
	}
	if action == "deploy" {
		return p.deploy(r, body, forward)
	}
	reply := forward()
	if reply.Code == http.StatusNotFound {
		return refusal(http.StatusNotFound, "not_found", "There is no such object.")
	}
	if strings.HasPrefix(action, "GET /rest/vcenter/vm-template/") {
		return p.withBackingTemplate(r, reply)
	}
	if strings.HasPrefix(action, "GET /rest/com/vmware/content/library/item/") {
		return p.withContentVersion(reply)
	}
	// The simulator writes an empty list as null.
	if action == "find" && bytes.Contains(reply.Body.Bytes(), []byte("null")) {
		return answer(reply.Code, map[string]any{"value": []string{}})
	}
	return reply
}

// serve also asks every call for a session, which the simulator's cluster modules do not.
func (s *restSessions) serve(r *http.Request, forward func() *httptest.ResponseRecorder) *httptest.ResponseRecorder {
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
