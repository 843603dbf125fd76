package proxy

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vapi/vcenter"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
)

// deployMethod is the name under which faults strike a deployment's task.
const deployMethod = "LibraryItem.deploy"

// withBackingTemplate adds the documented field that the simulator leaves out.
func (p *Proxy) withBackingTemplate(r *http.Request, reply *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	if reply.Code != http.StatusOK {
		return reply
	}
	// The simulator shows it with the item instead.
	item := r.Clone(r.Context())
	item.URL.Path = "/rest/com/vmware/content/library/item/id:" + path.Base(r.URL.Path)
	var shown struct {
		Value struct{ Template types.ManagedObjectReference }
	}
	_ = json.Unmarshal(p.forward(item, nil).Body.Bytes(), &shown) // without it, the field is empty
	return answer(http.StatusOK, map[string]any{"value": map[string]string{"vm_template": shown.Value.Template.Value}})
}

// ReviseItem gives a library's item a new content version, which the simulator never does.
func (p *Proxy) ReviseItem(id string) {
	p.contentVersions.Store(id, strconv.FormatInt(time.Now().UnixMilli(), 10))
}

func (p *Proxy) withContentVersion(reply *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	var item struct{ Value map[string]any }
	_ = json.Unmarshal(reply.Body.Bytes(), &item) // a refusal has no id
	version, isRevised := p.contentVersions.Load(item.Value["id"])
	if !isRevised {
		return reply
	}
	item.Value["content_version"] = version
	return answer(reply.Code, map[string]any{"value": item.Value})
}

// deploy does what vCenter does and the simulator does not. It runs as a task with the caller's
// activation id, gives the VM its annotation, and shows the VM before its disks have been copied.
func (p *Proxy) deploy(r *http.Request, body []byte, forward func() *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	var request vcenter.Deploy
	if err := json.Unmarshal(body, &request); err != nil {
		return refusal(http.StatusBadRequest, "invalid_argument", err.Error())
	}
	ctx := p.vcenter.Context()
	pool := ctx.Map.Get(types.ManagedObjectReference{Type: "ResourcePool", Value: request.Target.ResourcePoolID})
	if pool == nil {
		return refusal(http.StatusNotFound, "not_found", "There is no such resource pool.")
	}
	var reply *httptest.ResponseRecorder
	var ended sync.WaitGroup
	ended.Add(1)
	task := simulator.CreateTask(pool, "deploy", func(*simulator.Task) (types.AnyType, types.BaseMethodFault) {
		defer ended.Done()
		var err error
		sim.WhileUnlocked(ctx, pool.Reference(), func() { reply, err = p.copyItem(request.DeploymentSpec, forward) })
		if err != nil {
			return nil, &types.SystemError{Reason: err.Error()}
		}
		return nil, nil
	})
	task.Info.ActivationId = r.Header.Get("vapi-ctx-actid")
	task.Run(ctx)
	ended.Wait()
	return reply
}

// copyItem leaves the VM behind if a fault breaks the copy off, which is the worst that users report.
func (p *Proxy) copyItem(spec vcenter.DeploymentSpec, forward func() *httptest.ResponseRecorder) (*httptest.ResponseRecorder, error) {
	reply := forward()
	var outcome struct{ Value vcenter.Deployment }
	if json.Unmarshal(reply.Body.Bytes(), &outcome) != nil || !outcome.Value.Succeeded {
		// The simulator leaves out that it has not succeeded.
		failed := map[string]any{"succeeded": false, "error": outcome.Value.Error}
		if outcome.Value.Error != nil {
			reply = answer(http.StatusOK, map[string]any{"value": failed})
		}
		return reply, errors.New(reply.Body.String())
	}
	ctx := p.vcenter.Context()
	vm := ctx.Map.Get(types.ManagedObjectReference{Type: outcome.Value.ResourceID.Type, Value: outcome.Value.ResourceID.Value})
	ctx.Map.AtomicUpdate(ctx, vm, []types.PropertyChange{{Name: "config.annotation", Val: spec.Annotation}})
	if slow := p.faults.strike(deployMethod, SlowClone); slow.Kind != "" {
		slow.wait()
	}
	if broken := p.faults.strike(deployMethod, TaskFault); broken.Kind != "" {
		cause := map[string]any{"category": "SERVER", "message": map[string]string{"default_message": broken.Name}}
		failed := map[string]any{"succeeded": false, "error": map[string]any{"errors": []any{cause}}}
		return answer(http.StatusOK, map[string]any{"value": failed}), errors.New(broken.Name)
	}
	return reply, nil
}
