package proxy

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/schema"
	"mooring.test/vcenter/internal/xmltree"
)

// kept bounds the memory of a lab that runs for days. Counts are never dropped.
const kept = 20_000

// Request is a call as it reached the proxy.
type Request struct {
	// Method is the SOAP method, or else the HTTP method and path.
	Method      string `json:"method"`
	Target      string `json:"target"`
	OperationID string `json:"operationId"`
	Body        string `json:"body"`
	// Arguments is the body as decoded by govmomi.
	Arguments any `json:"arguments"`
}

// Recorder remembers the calls, and those that broke the schema.
type Recorder struct {
	lock       sync.Mutex
	requests   []Request
	counts     map[string]int
	violations []string
}

// record also returns the SOAP call's element, or nil for another kind of request.
func (r *Recorder) record(from *http.Request, body []byte) (Request, *xmltree.Node) {
	request := Request{Method: from.Method + " " + from.URL.Path, Body: string(body)}
	if action := cmp.Or(from.URL.Query().Get("action"), from.URL.Query().Get("~action")); action != "" {
		request.Method += " " + action
	}
	var call *xmltree.Node
	var violation error
	if from.Method == http.MethodPost && (strings.HasPrefix(from.URL.Path, "/sdk") || strings.HasPrefix(from.URL.Path, "/pbm")) {
		var envelope *xmltree.Node
		if envelope, violation = xmltree.Parse(body); violation == nil {
			violation = schema.Check(envelope, from.Header.Get("SOAPAction"))
		}
		if call = envelope.Payload(); call != nil {
			request.Method, request.Target = call.Name.Local, call.Child("_this").Value()
			request.OperationID = envelope.Child("Header").Child("operationID").Value()
		}
	}
	log.Printf("%s %s %s", request.Method, request.Target, request.OperationID)

	r.lock.Lock()
	defer r.lock.Unlock()
	if r.counts == nil {
		r.counts = map[string]int{}
	}
	r.counts[request.Method]++
	r.requests = append(r.requests[max(0, len(r.requests)+1-kept):], request)
	if violation != nil {
		log.Printf("schema violation: %v\n%s", violation, body)
		if text := fmt.Sprint(violation); !slices.Contains(r.violations, text) {
			r.violations = append(r.violations, text)
		}
	}
	return request, call
}

// Requests returns the calls of a method, or all calls, oldest first.
func (r *Recorder) Requests(method string) []Request {
	r.lock.Lock()
	all := slices.Clone(r.requests)
	r.lock.Unlock()
	found := []Request{}
	for _, request := range all {
		if method != "" && request.Method != method {
			continue
		}
		if decoded, err := simulator.UnmarshalBody(types.TypeFunc(), []byte(request.Body)); err == nil {
			request.Arguments = decoded.Body
		}
		found = append(found, request)
	}
	return found
}

// Counts returns how often each method was called.
func (r *Recorder) Counts() map[string]int {
	r.lock.Lock()
	defer r.lock.Unlock()
	counts := map[string]int{}
	maps.Copy(counts, r.counts)
	return counts
}

// Violations returns each distinct breach of the schema.
func (r *Recorder) Violations() []string {
	r.lock.Lock()
	defer r.lock.Unlock()
	return append([]string{}, r.violations...)
}
