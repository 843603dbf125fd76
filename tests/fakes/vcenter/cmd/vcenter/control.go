package main

import (
	"encoding/json"
	"net/http"
	"strconv"

	"mooring.test/vcenter/internal/finder"
	"mooring.test/vcenter/internal/guest"
	"mooring.test/vcenter/internal/proxy"
	"mooring.test/vcenter/internal/sim"
)

// control is the JSON interface through which the lab steers this program.
type control struct {
	address   string
	authority *authority
	vcenter   *sim.VCenter
	proxy     *proxy.Proxy
	guests    *guest.Fleet
}

func (c *control) about() any {
	return map[string]any{
		"address":      c.proxy.Address(),
		"control":      c.address,
		"govcUrl":      c.vcenter.URL.String(),
		"instanceUuid": c.vcenter.About.InstanceUuid,
		"trust":        c.authority.trust(),
	}
}

func (c *control) routes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, answer func(*http.Request) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			value, err := answer(r)
			if err == nil {
				err = json.NewEncoder(w).Encode(value)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	}
	route("GET /about", always(c.about))
	route("GET /vms", always(c.vcenter.VMs))
	route("GET /calls", always(c.proxy.Counts))
	route("GET /violations", always(c.proxy.Violations))
	route("GET /traffic", always(c.proxy.Traffic))
	route("GET /faults", always(c.proxy.Faults))
	route("GET /guests", always(c.guests.Reports))
	route("GET /requests", func(r *http.Request) (any, error) { return c.proxy.Requests(r.FormValue("method")), nil })
	route("GET /sessions", c.sessionUsers)
	route("DELETE /sessions", func(r *http.Request) (any, error) {
		c.proxy.EndRESTSessions()
		return nil, c.vcenter.EndSessions(r.Context())
	})
	route("POST /certificate", func(*http.Request) (any, error) { return nil, c.authority.renew() })
	route("POST /passwords", withBody(func(_ *http.Request, login struct{ User, Password string }) (any, error) {
		c.vcenter.SetPassword(login.User, login.Password)
		return nil, nil
	}))
	route("POST /role", withBody(func(r *http.Request, role sim.Role) (any, error) {
		return nil, c.vcenter.Grant(r.Context(), role)
	}))
	route("POST /locators", withBody(func(r *http.Request, order finder.Order) (any, error) {
		return finder.Cases(r.Context(), c.vcenter, order)
	}))
	route("POST /disk-moves", withBody(func(_ *http.Request, reference string) (any, error) {
		return c.vcenter.MoveFirstDisk(reference)
	}))
	route("POST /item-revisions", withBody(func(_ *http.Request, id string) (any, error) {
		c.proxy.ReviseItem(id)
		return nil, nil
	}))
	route("POST /image-properties", withBody(func(_ *http.Request, property struct{ ID, Value string }) (any, error) {
		c.vcenter.DescribeImage(property.ID, property.Value)
		return nil, nil
	}))
	route("DELETE /tasks", func(*http.Request) (any, error) { c.vcenter.ForgetTasks(); return nil, nil })
	unregistered := sim.NewUnregistered(c.vcenter)
	route("DELETE /vms/{name}", func(r *http.Request) (any, error) { return nil, unregistered.Unregister(r.PathValue("name")) })
	route("DELETE /hosts/{name}", func(r *http.Request) (any, error) { return nil, unregistered.RemoveHost(r.PathValue("name")) })
	route("POST /hosts/{name}", withBody(func(r *http.Request, event sim.HostEvent) (any, error) {
		return nil, c.vcenter.Befall(r.PathValue("name"), event)
	}))
	route("POST /vms", withBody(func(r *http.Request, vm struct{ Name, Folder string }) (any, error) {
		return nil, unregistered.Register(r.Context(), vm.Name, vm.Folder)
	}))
	route("POST /datastores", withBody(func(r *http.Request, datastore sim.Datastore) (any, error) {
		return nil, c.vcenter.AddDatastore(r.Context(), datastore)
	}))
	route("POST /clones", withBody(func(r *http.Request, clone sim.ForeignClone) (any, error) {
		return c.vcenter.StartClone(r.Context(), clone)
	}))
	route("POST /replicas", withBody(func(_ *http.Request, order sim.ReplicaOrder) (any, error) {
		return c.vcenter.Replicate(order)
	}))
	route("POST /churn", withBody(func(_ *http.Request, churn sim.Churn) (any, error) { return nil, c.vcenter.StartChurn(churn) }))
	route("POST /compression", func(*http.Request) (any, error) { c.proxy.Compress(); return nil, nil })
	route("POST /destructions", withBody(func(r *http.Request, reference string) (any, error) {
		return nil, c.vcenter.DestroyRunning(r.Context(), reference)
	}))
	route("POST /faults", withBody(func(r *http.Request, fault proxy.Fault) (any, error) {
		return c.proxy.Add(r.Context(), fault)
	}))
	route("DELETE /faults", func(*http.Request) (any, error) { return nil, c.proxy.Clear(0) })
	route("DELETE /faults/{id}", func(r *http.Request) (any, error) {
		id, err := strconv.Atoi(r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return nil, c.proxy.Clear(id)
	})
	route("POST /guests", withBody(func(_ *http.Request, behaviour guest.Behaviour) (any, error) {
		return nil, c.guests.Behave(behaviour)
	}))
	route("POST /clusters", withBody(func(_ *http.Request, cluster guest.Cluster) (any, error) {
		return nil, c.guests.AddCluster(&cluster)
	}))
	return mux
}

func (c *control) sessionUsers(r *http.Request) (any, error) {
	sessions, err := c.vcenter.Sessions(r.Context())
	users := []string{}
	for _, session := range sessions {
		users = append(users, session.UserName)
	}
	for _, user := range c.proxy.RESTUsers() {
		users = append(users, user+" (REST)")
	}
	return users, err
}

func always[T any](read func() T) func(*http.Request) (any, error) {
	return func(*http.Request) (any, error) { return read(), nil }
}

func withBody[T any](answer func(*http.Request, T) (any, error)) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		var body T
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return nil, err
		}
		return answer(r, body)
	}
}
