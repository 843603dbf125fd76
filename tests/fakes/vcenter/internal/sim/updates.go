package sim

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

const (
	// batchTime lets changes that belong together arrive together.
	batchTime = 20 * time.Millisecond
	// pageSize is vCenter's default.
	pageSize = 100
)

var updatesReference = types.ManagedObjectReference{Type: "Updates", Value: "updates"}

// updates answers WaitForUpdatesEx by comparing the objects that have changed
// with what a filter was last told. The simulator's own answer collects the
// whole filter for each change, deadlocks under concurrent tasks, loses
// departures, and serves only one session's default collector.
type updates struct {
	mo.ExtensibleManagedObject // the simulator holds only managed objects
	noLock

	hidden      func() map[string]bool
	permissions *permissions
	strict      bool
	orphan      types.ManagedObjectReference

	mutex   sync.Mutex
	watches map[watchKey]*watch
}

// noLock keeps the simulator from serving an object's calls one at a time.
type noLock struct{}

func (noLock) Lock()   {}
func (noLock) Unlock() {}

type watchKey struct{ session, collector string }

// watch is what one collector has been told.
type watch struct {
	cancel context.CancelFunc // of the latest wait; guarded by the mutex of updates

	turn    sync.Mutex
	version int
	// loaded tells that it has been told all that it began with.
	loaded bool
	// followers is by filter. Changing it needs both the turn and the mutex of updates.
	followers map[types.ManagedObjectReference]*follower
}

func (u *updates) Reference() types.ManagedObjectReference { return updatesReference }

func (u *updates) onCall(ctx *simulator.Context, call *simulator.Method) types.BaseMethodFault {
	key := watchKey{ctx.Session.Key, call.This.Value}
	switch call.Name {
	case "WaitForUpdatesEx":
		call.This = updatesReference
	case "CancelWaitForUpdates":
		u.begin(key, func() {})
	case "DestroyPropertyCollector":
		u.end(func(other watchKey) bool { return other == key })
	case "Logout":
		u.endSession(key.session)
	default:
		u.called(call)
	}
	return nil
}

// begin cancels the collector's wait in flight, in favour of another.
func (u *updates) begin(key watchKey, cancel context.CancelFunc) *watch {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.watches[key] == nil {
		u.watches[key] = &watch{cancel: func() {}}
	}
	w := u.watches[key]
	w.cancel()
	w.cancel = cancel
	return w
}

func (u *updates) end(chosen func(watchKey) bool) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for key, w := range u.watches {
		if chosen(key) {
			w.cancel()
			delete(u.watches, key)
		}
	}
}

func (u *updates) endSession(session string) {
	u.end(func(key watchKey) bool { return key.session == session })
}

// WaitForUpdatesEx is found by the simulator through reflection.
func (u *updates) WaitForUpdatesEx(ctx *simulator.Context, call *types.WaitForUpdatesEx) soap.HasFault {
	set, fault := u.wait(ctx, call)
	if fault != nil {
		return &methods.WaitForUpdatesExBody{Fault_: simulator.Fault("", fault)}
	}
	return &methods.WaitForUpdatesExBody{Res: &types.WaitForUpdatesExResponse{Returnval: set}}
}

func (u *updates) wait(ctx *simulator.Context, call *types.WaitForUpdatesEx) (*types.UpdateSet, types.BaseMethodFault) {
	collector, exists := ctx.Session.Get(call.This).(*simulator.PropertyCollector)
	if !exists {
		return nil, &types.ManagedObjectNotFound{Obj: call.This}
	}
	waiting, cancel := context.WithCancel(context.Background())
	defer cancel()
	w := u.begin(watchKey{ctx.Session.Key, call.This.Value}, cancel)
	w.turn.Lock()
	defer w.turn.Unlock()
	if call.Version == "" {
		u.forget(w)
	} else if w.followers == nil || call.Version != strconv.Itoa(w.version) {
		return nil, &types.InvalidCollectorVersion{}
	}

	options := cmp.Or(call.Options, &types.WaitOptions{})
	limit := min(cmp.Or(int(options.MaxObjectUpdates), pageSize), pageSize)
	if u.strict && !w.loaded {
		limit = firstPageSize
	}
	var expired <-chan time.Time
	if options.MaxWaitSeconds != nil {
		expired = time.After(time.Duration(*options.MaxWaitSeconds) * time.Second)
	}
	ticker := time.NewTicker(batchTime)
	defer ticker.Stop()
	for {
		if set, fault := u.differences(ctx, collector, w, limit); set != nil || fault != nil {
			return set, fault
		}
		select {
		case <-ticker.C:
		case <-expired:
			return nil, nil
		case <-waiting.Done():
			return nil, &types.RequestCanceled{}
		}
	}
}

// differences returns nil if there are none.
func (u *updates) differences(ctx *simulator.Context, collector *simulator.PropertyCollector, w *watch, limit int) (*types.UpdateSet, types.BaseMethodFault) {
	set := &types.UpdateSet{}
	for _, reference := range slices.Clone(collector.Filter) {
		filter, exists := ctx.Session.Get(reference).(*simulator.PropertyFilter)
		if !exists {
			continue
		}
		// Each filter takes its news only now, so that none is older than what an earlier one reported.
		follower, news := u.news(w, filter, u.strict && ctx.Session.UserName != Admin && ctx.Session.UserName != capv)
		if fault := follower.hear(ctx, news); fault != nil {
			return nil, fault
		}
		var hidden map[string]bool
		if u.hidden != nil && ctx.Session.UserName != Admin {
			hidden = u.hidden()
		}
		role := u.permissions.roleOf(ctx)
		isHidden := func(object types.ManagedObjectReference) bool {
			return hidden[object.Value] || !u.permissions.mayRead(role, object)
		}
		changed, more, fault := follower.page(ctx, collector, isHidden, limit)
		if fault != nil {
			return nil, fault
		}
		if len(changed) > 0 {
			set.FilterSet = append(set.FilterSet, types.PropertyFilterUpdate{Filter: reference, ObjectSet: changed})
		}
		if more {
			set.Truncated = types.NewBool(true)
			break
		}
		limit -= len(changed)
	}
	if len(set.FilterSet) == 0 {
		return nil, nil
	}
	w.version++
	w.loaded = w.loaded || set.Truncated == nil
	set.Version = strconv.Itoa(w.version)
	return set, nil
}

// news hands over what has happened since the filter was last looked at.
func (u *updates) news(w *watch, filter *simulator.PropertyFilter, strict bool) (*follower, news) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if w.followers[filter.Self] == nil {
		w.followers[filter.Self] = newFollower(filter.Spec)
		if strict {
			w.followers[filter.Self].strict = &strictness{orphan: u.orphan, unveiled: map[types.ManagedObjectReference]time.Time{}}
		}
	}
	f := w.followers[filter.Self]
	heard := f.unheard
	f.unheard = news{}
	return f, heard
}

// forget makes the watch start from nothing.
func (u *updates) forget(w *watch) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	w.followers = map[types.ManagedObjectReference]*follower{}
}
