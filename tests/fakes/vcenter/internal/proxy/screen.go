package proxy

import (
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"

	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// screen serves a blank picture as a VM's console, which the simulator lacks.
func (p *Proxy) screen(r *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	_, noSession := r.Cookie(soap.SessionCookieName)
	switch {
	case noSession != nil || p.vcenter.Lacks("VirtualMachine.Interact.ConsoleInteract") != "":
		reply.WriteHeader(http.StatusUnauthorized)
	case p.vcenter.Registry.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: r.URL.Query().Get("id")}) == nil:
		reply.WriteHeader(http.StatusNotFound)
	default:
		reply.Header().Set("Content-Type", "image/png")
		// A recorder takes any write.
		_ = png.Encode(reply, image.NewGray(image.Rect(0, 0, 640, 480)))
	}
	return reply
}
