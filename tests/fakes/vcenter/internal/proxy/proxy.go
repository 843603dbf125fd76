// Package proxy stands between the product and the simulator. It records each
// call, checks it against the schema, and misbehaves on request.
package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"

	"mooring.test/vcenter/internal/sim"
	"mooring.test/vcenter/internal/xmltree"
)

// Proxy is the vCenter that the product sees.
type Proxy struct {
	Recorder
	vcenter    *sim.VCenter
	faults     faultSet
	visibility visibility
	rest       restSessions
	serving    *tls.Config

	compressed, policySessions atomic.Int64
	plainBytes, sentBytes      atomic.Int64
	compressing                atomic.Bool
	contentVersions            sync.Map // by item id

	mutex   sync.Mutex
	address string
	server  *http.Server // nil during an outage
}

// Start serves on address.
func Start(vcenter *sim.VCenter, address string, serving *tls.Config) (*Proxy, error) {
	p := &Proxy{vcenter: vcenter, address: address, serving: serving}
	p.visibility = visibility{faults: &p.faults}
	vcenter.HideFromUpdates(func() map[string]bool { return p.visibility.hiddenFrom(updates) })
	vcenter.Registry.AddHandler(&sim.Observer{Name: "tasks", Updated: p.onTaskStart})
	return p, p.adjustListener()
}

// Address returns where the proxy listens.
func (p *Proxy) Address() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.address
}

// Faults lists the faults in force.
func (p *Proxy) Faults() []Fault { return p.faults.list() }

// Add puts a fault in force, and returns it with its id.
func (p *Proxy) Add(ctx context.Context, fault Fault) (Fault, error) {
	if err := fault.validate(); err != nil {
		return fault, err
	}
	if fault.Kind == Hide {
		vms := p.vcenter.VMs()
		at := slices.IndexFunc(vms, func(vm sim.VM) bool { return vm.Name == fault.VM })
		if at < 0 {
			return fault, fmt.Errorf("no VM is named %q", fault.VM)
		}
		fault.hidden = vms[at].Reference
	}
	fault = p.faults.add(fault)
	if err := p.takeEffect(); err != nil {
		return fault, err
	}
	if (fault.Kind == Refuse || fault.Kind == Restart) && fault.Millis > 0 {
		time.AfterFunc(time.Duration(fault.Millis)*time.Millisecond, func() {
			if err := p.Clear(fault.ID); err != nil {
				log.Printf("ending the outage: %v", err)
			}
		})
	}
	if fault.Kind == Restart {
		p.EndRESTSessions()
		return fault, p.vcenter.EndSessions(ctx)
	}
	return fault, nil
}

// Clear ends one fault, or all when id is 0.
func (p *Proxy) Clear(id int) error {
	p.faults.remove(id)
	return p.takeEffect()
}

// takeEffect does what a fault's coming or going needs beyond matching calls.
func (p *Proxy) takeEffect() error {
	p.vcenter.Touch()
	return p.adjustListener()
}

// adjustListener closes the port and its connections during an outage, and opens it otherwise.
func (p *Proxy) adjustListener() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	outage := len(p.faults.list(Refuse, Restart)) > 0
	if outage && p.server != nil {
		server := p.server
		p.server = nil
		return server.Close()
	}
	if !outage && p.server == nil {
		listener, err := tls.Listen("tcp", p.address, p.serving)
		if err != nil {
			return err
		}
		p.address = listener.Addr().String()
		p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ConnContext: withConnection}
		go p.server.Serve(listener)
	}
	return nil
}

type connectionKey struct{}

func withConnection(ctx context.Context, connection net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection.(*tls.Conn).NetConn())
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request, call := p.record(r, body)
	fault := p.faults.strike(request.Method, callKinds...)
	if fault.Kind != "" {
		log.Printf("%s: %s", request.Method, fault.Kind)
	}
	switch fault.Kind {
	case Delay, Hang:
		select {
		case <-fault.elapsed():
		case <-fault.cleared:
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
		if fault.Kind == Hang {
			panic(http.ErrAbortHandler)
		}
	case Reset:
		connection := r.Context().Value(connectionKey{}).(*net.TCPConn)
		_ = connection.SetLinger(0)
		_ = connection.Close()
		return
	case DropRequest:
		panic(http.ErrAbortHandler)
	case Unavailable:
		if fault.Millis > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(fault.Millis/1000))
		}
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
		return
	case PathGone:
		gone := pathNotServed()
		p.send(w, r, gone.Code, gone.Body.Bytes())
		return
	case Redirect:
		http.Redirect(w, r, r.URL.Path+"/elsewhere", http.StatusTemporaryRedirect)
		return
	case NoNews, EndlessPages, StallReply:
		answerWithoutEnd(w, r, fault)
		return
	case SOAPFault:
		fault.Message = strings.ReplaceAll(fault.Message, "{request}", string(body))
		writeFault(w, fault.Name, fault.methodFault(reference(call.Child("_this"))))
		return
	}
	if hidden, named := p.visibility.namedIn(call); named {
		writeFault(w, "ManagedObjectNotFound", &types.ManagedObjectNotFound{Obj: hidden})
		return
	}

	reply := p.serve(r, request.Method, body)
	if fault.Kind == LoseReply {
		panic(http.ErrAbortHandler)
	}
	if fault.Kind == HoldReply {
		select {
		case <-fault.cleared:
		case <-r.Context().Done():
		}
	}
	answer := p.visibility.filter(call, reply.Body.Bytes())
	for _, other := range p.faults.list(InstanceUUID) {
		answer = bytes.ReplaceAll(answer, []byte(p.vcenter.About.InstanceUuid), []byte(other.UUID))
	}
	if len(p.faults.list(NoKeys)) > 0 {
		answer = withoutSingleKeys(answer)
	}
	if request.Method == "HasPrivilegeOnEntities" {
		answer = p.withoutDeniedPrivileges(answer)
	}
	maps.Copy(w.Header(), reply.Header())
	p.keepPolicySession(w, r)
	p.send(w, r, reply.Code, answer)
}

func (p *Proxy) serve(r *http.Request, method string, body []byte) *httptest.ResponseRecorder {
	switch {
	case strings.HasPrefix(r.URL.Path, "/api/"):
		return p.serveAPI(r, body)
	case strings.HasPrefix(r.URL.Path, restPrefix):
		return p.serveREST(r, body)
	case r.URL.Path == "/screen":
		return p.screen(r)
	case method == "PbmQueryAssociatedProfile":
		body = bytes.Replace(body, []byte(">ProfileManager<"), []byte(">homePolicies<"), 1)
	}
	return p.forward(r, body)
}

// withoutDeniedPrivileges makes the account lack each privilege that a fault names. The simulator grants all.
func (p *Proxy) withoutDeniedPrivileges(answer []byte) []byte {
	for _, fault := range p.faults.list(SOAPFault, TaskFault) {
		start := "<privId>" + fault.Privilege + "</privId><isGranted>"
		answer = bytes.ReplaceAll(answer, []byte(start+"true"), []byte(start+"false"))
	}
	return answer
}

// forward asks the simulator, which finishes a call even if the caller has left.
func (p *Proxy) forward(r *http.Request, body []byte) *httptest.ResponseRecorder {
	inner := r.Clone(context.WithoutCancel(r.Context()))
	inner.Body = io.NopCloser(bytes.NewReader(body))
	reply := httptest.NewRecorder()
	defer func() {
		// The simulator's locks stay held after a panic: fail now, not by hanging later.
		if cause := recover(); cause != nil {
			log.Fatalf("the simulator panicked: %v\non %s\n%s", cause, body, debug.Stack())
		}
	}()
	p.vcenter.Service.ServeMux.ServeHTTP(reply, inner)
	return reply
}

func reference(node *xmltree.Node) types.ManagedObjectReference {
	return types.ManagedObjectReference{Type: node.Attribute("", "type"), Value: node.Value()}
}

func writeFault(w http.ResponseWriter, name string, fault types.BaseMethodFault) {
	var detail bytes.Buffer
	err := xml.NewEncoder(&detail).EncodeElement(fault, xml.StartElement{
		Name: xml.Name{Space: "urn:vim25", Local: name + "Fault"},
		Attr: []xml.Attr{{Name: xml.Name{Local: "xsi:type"}, Value: name}},
	})
	if err != nil {
		log.Fatalf("encoding %s: %v", name, err)
	}
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	w.WriteHeader(http.StatusInternalServerError)
	fmt.Fprintf(w, `%s<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"`+
		` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><soapenv:Body><soapenv:Fault>`+
		`<faultcode>ServerFaultCode</faultcode><faultstring>%s</faultstring><detail>%s</detail>`+
		`</soapenv:Fault></soapenv:Body></soapenv:Envelope>`, xml.Header, name, &detail)
}
