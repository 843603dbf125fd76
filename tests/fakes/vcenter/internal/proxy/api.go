package proxy

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
)

// A service of the Automation API, by its paths under /api and /rest. The simulator serves only the latter.
type service struct {
	api *regexp.Regexp
	// rest has $1 for the id.
	rest string
}

func newService(api, rest string) service {
	return service{regexp.MustCompile("^/api/" + strings.ReplaceAll(api, "*", "([^/]+)") + "$"), "/rest/" + strings.ReplaceAll(rest, "*", "$1")}
}

var services = []service{
	newService("session", "com/vmware/cis/session"),
	newService("cis/tagging/tag/*", "com/vmware/cis/tagging/tag/id:*"),
	newService("cis/tagging/category/*", "com/vmware/cis/tagging/category/id:*"),
	newService("cis/tagging/tag-association", "com/vmware/cis/tagging/tag-association"),
	newService("content/library", "com/vmware/content/library"),
	newService("content/library/item", "com/vmware/content/library/item"),
	newService("content/library/item/*", "com/vmware/content/library/item/id:*"),
	newService("content/library/subscribed-item/*", "com/vmware/content/library/subscribed-item/id:*"),
	newService("vcenter/vm-template/library-items/*", "vcenter/vm-template/library-items/*"),
	newService("vcenter/ovf/library-item/*", "com/vmware/vcenter/ovf/library-item/id:*"),
}

// serveAPI answers a call under /api, which vCenter has from 7.0 Update 2, through its twin under /rest.
func (p *Proxy) serveAPI(r *http.Request, body []byte) *httptest.ResponseRecorder {
	for _, service := range services {
		if service.api.MatchString(r.URL.Path) && p.vcenter.About.ApiVersion >= "7.0.2" && !r.URL.Query().Has("~action") {
			older := r.Clone(r.Context())
			older.URL.Path, older.URL.RawPath = service.api.ReplaceAllString(r.URL.Path, service.rest), ""
			older.URL.RawQuery = strings.Replace(r.URL.RawQuery, "action=", "~action=", 1)
			return unwrapped(p.serveREST(older, olderBody(r.URL.Query().Get("action"), body)))
		}
	}
	return pathNotServed()
}

func pathNotServed() *httptest.ResponseRecorder {
	message := map[string]any{"id": "com.vmware.vapi.rest.httpNotFound", "default_message": "Not found."}
	return answer(http.StatusNotFound, map[string]any{"error_type": "NOT_FOUND", "messages": []any{message}})
}

// olderBody names a lone argument, and writes a map as a list.
func olderBody(action string, body []byte) []byte {
	var arguments map[string]any
	if json.Unmarshal(body, &arguments) != nil {
		return body
	}
	if action == "find" {
		arguments = map[string]any{"spec": arguments}
	}
	if spec, is := arguments["deployment_spec"].(map[string]any); is && spec["network_mappings"] != nil {
		mappings, isMap := spec["network_mappings"].(map[string]any)
		if !isMap {
			return nil
		}
		var list []any
		for key, value := range mappings {
			list = append(list, map[string]any{"key": key, "value": value})
		}
		spec["network_mappings"] = list
	}
	return answer(0, arguments).Body.Bytes()
}

func unwrapped(reply *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	var older struct {
		Type  string
		Value json.RawMessage
	}
	_ = json.Unmarshal(reply.Body.Bytes(), &older) // a reply can be empty
	if older.Type == "" {
		reply.Body = bytes.NewBuffer(older.Value)
		return reply
	}
	failure := map[string]any{}
	_ = json.Unmarshal(older.Value, &failure)
	failure["error_type"] = strings.ToUpper(older.Type[strings.LastIndex(older.Type, ".")+1:])
	return answer(reply.Code, failure)
}

func answer(status int, value any) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	_ = json.NewEncoder(reply).Encode(value) // plain data, written to memory
	reply.Code = status
	return reply
}

// refusal is an error of the Automation API, in its older form.
func refusal(status int, kind, text string) *httptest.ResponseRecorder {
	value := map[string]any{"messages": []any{map[string]any{"id": "lab", "default_message": text}}}
	return answer(status, map[string]any{"type": "com.vmware.vapi.std.errors." + kind, "value": value})
}
