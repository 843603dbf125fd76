package sim

import (
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// settleTime is when to look once more: the simulator announces some changes before making them.
const settleTime = 500 * time.Millisecond

// news is what may have changed since a filter was last looked at. The
// simulator announces only some changes, so calls and tasks count as news too.
type news struct {
	objects queue
	// census tells that an object came or went.
	census     bool
	everything bool
}

func (u *updates) tell(note func(*follower)) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	for _, w := range u.watches {
		for _, f := range w.followers {
			note(f)
		}
	}
}

// suspect has an object looked at now, and again when it has settled.
func (u *updates) suspect(object types.ManagedObjectReference, census bool) {
	note := func() {
		u.tell(func(f *follower) {
			f.unheard.objects.add(object)
			f.unheard.census = f.unheard.census || census
		})
	}
	note()
	time.AfterFunc(settleTime, note)
}

// called covers the methods that change their object in silence. A task's end covers the rest.
func (u *updates) called(call *simulator.Method) {
	reads := strings.HasPrefix(call.Name, "Retrieve") || strings.HasPrefix(call.Name, "Find")
	if !reads && !strings.HasSuffix(call.Name, "_Task") {
		u.suspect(call.This, false)
	}
}

// PutObject, RemoveObject and UpdateObject implement simulator.RegisterObject.
func (u *updates) PutObject(_ *simulator.Context, object mo.Reference) {
	// A task comes into a filter by an announced change to a list of tasks.
	if reference := object.Reference(); reference.Type != "Task" {
		u.suspect(reference, true)
	}
}

func (u *updates) RemoveObject(_ *simulator.Context, object types.ManagedObjectReference) {
	u.suspect(object, true)
}

func (u *updates) UpdateObject(_ *simulator.Context, object mo.Reference, changes []types.PropertyChange) {
	worked := workOf(object)
	u.tell(func(f *follower) {
		if f.caresFor(changes) {
			f.unheard.objects.add(object.Reference())
		}
		f.unheard.objects.add(worked...)
	})
}

// workOf returns what a finished task has changed: what it made, and else what it ran on.
func workOf(object mo.Reference) []types.ManagedObjectReference {
	task, isTask := object.(*mo.Task)
	if !isTask || task.Info.CompleteTime == nil {
		return nil
	}
	if made, is := task.Info.Result.(types.ManagedObjectReference); is && made.Type == "VirtualMachine" {
		return []types.ManagedObjectReference{made}
	}
	return []types.ManagedObjectReference{*task.Info.Entity}
}

// queue holds each object once, in order of arrival. The zero value is empty.
type queue struct {
	order []types.ManagedObjectReference
	holds map[types.ManagedObjectReference]bool
}

func (q *queue) add(objects ...types.ManagedObjectReference) {
	for _, object := range objects {
		if q.holds == nil {
			q.holds = map[types.ManagedObjectReference]bool{}
		}
		if !q.holds[object] {
			q.holds[object] = true
			q.order = append(q.order, object)
		}
	}
}

// first returns up to count objects, and leaves them in the queue.
func (q *queue) first(count int) []types.ManagedObjectReference {
	return q.order[:min(count, len(q.order))]
}

func (q *queue) drop(count int) {
	for _, object := range q.order[:count] {
		delete(q.holds, object)
	}
	q.order = q.order[count:]
}
