// Package sim sets up govmomi's simulator as the lab's vCenter.
package sim

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	_ "github.com/vmware/govmomi/pbm/simulator" // storage policies
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/cluster/simulator" // cluster modules
	_ "github.com/vmware/govmomi/vapi/simulator"         // tags
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// Admin is the user of people and of govc. Faults never apply to it.
const Admin = "admin"

var initialPasswords = map[string]string{
	Admin:     "admin-password",
	"gateway": "gateway-password",
	"cluster": "cluster-password",
	capv:      "capv-password",
}

// VCenter is a running simulator.
type VCenter struct {
	*simulator.Server
	Service  *simulator.Service
	Registry *simulator.Registry
	About    types.AboutInfo
	// Client calls the simulator within the process, with no session.
	Client *vim25.Client
	// Strict has it behave as a real vCenter may, where the simulator is kinder. docs/lab.md lists how.
	Strict bool

	model        *simulator.Model
	updates      *updates
	views        *views
	permissions  *permissions
	questions    *questions
	hosts        *hosts
	replicas     atomic.Uint32
	strangers    strangers
	interceptors []Interceptor
	mutex        sync.Mutex
	passwords    map[string]string
}

// Start builds the inventory and serves it on address.
func Start(ctx context.Context, address, apiVersion string, strict bool, serving *tls.Config) (*VCenter, error) {
	model := simulator.VPX()
	model.Host, model.Machine = 0, 0
	about := &model.ServiceContent.About
	about.ApiVersion, about.Version, about.InstanceUuid = apiVersion, apiVersion, uuid.NewString()
	about.FullName = "VMware vCenter Server " + apiVersion + " (simulated)"
	if err := model.Create(); err != nil {
		return nil, fmt.Errorf("creating the model: %w", err)
	}
	v := &VCenter{
		Service:   model.Service,
		Registry:  model.Map(),
		About:     *about,
		Strict:    strict,
		model:     model,
		passwords: maps.Clone(initialPasswords),
	}
	var err error
	if v.Client, err = vim25.NewClient(ctx, model.Service); err != nil {
		return nil, err
	}
	if err := populate(ctx, v.Client); err != nil {
		return nil, fmt.Errorf("creating the inventory: %w", err)
	}
	cluster := v.Registry.Any("ClusterComputeResource").(*simulator.ClusterComputeResource)
	cluster.ConfigurationEx.(*types.ClusterConfigInfoEx).DrsConfig.DefaultVmBehavior = types.DrsBehaviorFullyAutomated

	v.permissions, v.questions = &permissions{registry: v.Registry}, &questions{}
	v.updates = &updates{watches: map[watchKey]*watch{}, strict: strict, permissions: v.permissions}
	if strict {
		if err := v.addOrphan(ctx); err != nil {
			return nil, fmt.Errorf("adding the orphan: %w", err)
		}
	}
	v.Registry.Put(v.permissions)
	v.Intercept(v.permissions.onCall)
	v.Registry.Put(v.questions)
	v.Intercept(v.questions.onCall)
	v.hosts = &hosts{vcenter: v}
	v.Registry.Put(v.hosts)
	v.Intercept(v.hosts.onCall)
	v.Intercept(refuseLikeVCenter)
	policies := &homePolicies{inventory: v.Registry}
	v.Intercept(policies.onCall)
	v.Registry.Put(v.updates)
	v.Intercept(v.updates.onCall)
	v.Intercept(separateClone)
	v.Intercept(inheritVersion)
	v.Intercept(mirrorDiskUUID)
	v.enlargePools()
	v.Registry.AddHandler(&Observer{Name: "reverts", Updated: v.announceRevert})
	v.Intercept(new(cloneKeys).onCall)
	v.Registry.AddHandler(v.updates)
	v.views = &views{registry: v.Registry, open: map[string][]*rootView{}}
	v.Registry.Put(v.views)
	v.Intercept(v.views.onCall)
	v.Registry.Handler = v.intercept
	v.Registry.SessionManager().ValidLogin = v.validLogin
	v.Service.Listen = &url.URL{Host: address, User: url.UserPassword(Admin, initialPasswords[Admin])}
	v.Service.TLS = serving
	v.Service.RegisterEndpoints = true
	v.Server = v.Service.NewServer()
	v.judgePolicies(policies)
	return v, nil
}

// Interceptor sees a logged-in call before the simulator does. It can refuse
// the call with a fault, or send it to another object by changing This.
type Interceptor func(*simulator.Context, *simulator.Method) types.BaseMethodFault

// Intercept must be called before any client connects.
func (v *VCenter) Intercept(interceptor Interceptor) {
	v.interceptors = append(v.interceptors, interceptor)
}

func (v *VCenter) intercept(ctx *simulator.Context, call *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	if ctx.Session == nil {
		return nil, nil
	}
	for _, interceptor := range v.interceptors {
		if fault := interceptor(ctx, call); fault != nil {
			return nil, fault
		}
	}
	return nil, nil
}

// HideFromUpdates names the source of the references that only the administrator
// hears of. It must be called before any client connects.
func (v *VCenter) HideFromUpdates(hidden func() map[string]bool) { v.updates.hidden = hidden }

// Touch makes the property collectors look at every object, for changes that the simulator did not make.
func (v *VCenter) Touch() { v.updates.tell(func(f *follower) { f.unheard.everything = true }) }

// RemoveFiles deletes the simulated datastore.
func (v *VCenter) RemoveFiles() { v.model.Remove() }

// Context returns a context to lock simulator objects with. The locks are
// re-entrant per context, so goroutines must not share one.
func (v *VCenter) Context() *simulator.Context {
	return &simulator.Context{Context: context.Background(), Map: v.Registry}
}

func (v *VCenter) validLogin(login *types.Login) bool {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	password, known := v.passwords[login.UserName]
	return known && password == login.Password
}

// SetPassword adds a user or changes a password. Open sessions stay.
func (v *VCenter) SetPassword(user, password string) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.passwords[user] = password
}

// Sessions lists the open SOAP sessions.
func (v *VCenter) Sessions(ctx context.Context) ([]types.UserSession, error) {
	var manager mo.SessionManager
	err := property.DefaultCollector(v.Client).
		RetrieveOne(ctx, *v.Client.ServiceContent.SessionManager, []string{"sessionList"}, &manager)
	return manager.SessionList, err
}

// EndSessions ends every session but the administrator's.
func (v *VCenter) EndSessions(ctx context.Context) error {
	sessions, err := v.Sessions(ctx)
	if err != nil {
		return err
	}
	for _, s := range sessions {
		if s.UserName != Admin {
			// The only failure is that the session has just ended by itself.
			_ = session.NewManager(v.Client).TerminateSession(ctx, []string{s.Key})
			v.updates.endSession(s.Key)
			v.views.endSession(s.Key)
		}
	}
	return nil
}

// Observer hears of changes to the simulator's objects. An object that comes or
// goes has no changes. Updated runs with the object locked, so it must not block.
type Observer struct {
	Name    string
	Updated func(*simulator.Context, types.ManagedObjectReference, []types.PropertyChange)
}

// Reference, PutObject, UpdateObject and RemoveObject implement simulator.RegisterObject.
func (o *Observer) Reference() types.ManagedObjectReference {
	return types.ManagedObjectReference{Type: "Observer", Value: o.Name}
}

func (o *Observer) PutObject(ctx *simulator.Context, object mo.Reference) {
	o.Updated(ctx, object.Reference(), nil)
}

func (o *Observer) UpdateObject(ctx *simulator.Context, object mo.Reference, changes []types.PropertyChange) {
	o.Updated(ctx, object.Reference(), changes)
}

func (o *Observer) RemoveObject(ctx *simulator.Context, object types.ManagedObjectReference) {
	o.Updated(ctx, object, nil)
}
