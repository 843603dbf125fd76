package proxy

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vmware/govmomi/vim25/types"
)

// Kind is a way for vCenter to misbehave. docs/lab.md describes each.
type Kind string

const (
	Delay        Kind = "delay"
	Hang         Kind = "hang"
	Unavailable  Kind = "unavailable"
	Redirect     Kind = "redirect"
	Reset        Kind = "reset"
	DropRequest  Kind = "drop-request"
	LoseReply    Kind = "lose-reply"
	HoldReply    Kind = "hold-reply"
	SOAPFault    Kind = "soap-fault"
	TaskFault    Kind = "task-fault"
	SlowClone    Kind = "slow-clone"
	SlowTask     Kind = "slow-task"
	Hide         Kind = "hide"
	InstanceUUID Kind = "instance-uuid"
	Refuse       Kind = "refuse"
	Restart      Kind = "restart"
	NoNews       Kind = "no-news"
	EndlessPages Kind = "endless-pages"
	StallReply   Kind = "stall-reply"
	PathGone     Kind = "path-gone"
	NoKeys       Kind = "no-keys"
	Question     Kind = "question"
)

var callKinds = []Kind{Delay, Hang, Unavailable, Redirect, Reset, DropRequest, LoseReply, HoldReply, SOAPFault, NoNews, EndlessPages, StallReply, PathGone}

// Fault is one rule of misbehaviour.
type Fault struct {
	ID   int  `json:"id"`
	Kind Kind `json:"kind"`
	// Method is a glob of the calls concerned; empty means all.
	Method string `json:"method,omitempty"`
	// Nth is the first matching call to suffer, from 1; Count is how many do, or 0 for all.
	Nth   int `json:"nth,omitempty"`
	Count int `json:"count,omitempty"`
	// Millis is how long a delay, a slow task or an outage lasts; 0 means until cleared.
	// For Unavailable, it is the Retry-After.
	Millis int `json:"millis,omitempty"`
	// Name is the vSphere fault type to answer with.
	Name string `json:"name,omitempty"`
	// In a SOAP fault's Message, "{request}" stands for the request.
	Message   string `json:"message,omitempty"`
	Privilege string `json:"privilege,omitempty"`
	// VM is the name of the VM to hide, and From is where: searches, reads, updates.
	VM   string   `json:"vm,omitempty"`
	From []string `json:"from,omitempty"`
	UUID string   `json:"uuid,omitempty"`
	// Hits is how many calls have suffered.
	Hits int `json:"hits"`

	matched int
	hidden  string // the reference of VM
	cleared chan struct{}
}

func (f *Fault) validate() error {
	if _, err := path.Match(f.Method, ""); err != nil {
		return fmt.Errorf("method %q: %w", f.Method, err)
	}
	switch f.Kind {
	case SOAPFault, TaskFault:
		if f.methodFault(types.ManagedObjectReference{}) == nil {
			return fmt.Errorf("%q is not a vSphere fault type", f.Name)
		}
	case Hide:
		for _, place := range f.From {
			if !slices.Contains(hidingPlaces, place) {
				return fmt.Errorf("cannot hide from %q, only from %v", place, hidingPlaces)
			}
		}
	case InstanceUUID:
		if f.UUID == "" {
			return fmt.Errorf("%s needs a uuid", f.Kind)
		}
	case SlowClone, SlowTask, Question, Refuse, Restart, NoKeys:
	default:
		if !slices.Contains(callKinds, f.Kind) {
			return fmt.Errorf("unknown kind of fault %q", f.Kind)
		}
	}
	return nil
}

// methodFault builds the named vSphere fault about an object, or returns nil.
func (f *Fault) methodFault(object types.ManagedObjectReference) types.BaseMethodFault {
	kind, known := types.TypeFunc()(f.Name)
	if !known {
		return nil
	}
	fault, _ := reflect.New(kind).Interface().(types.BaseMethodFault)
	if fault != nil && f.Message != "" {
		fault.GetMethodFault().FaultMessage = []types.LocalizableMessage{{Key: "lab", Message: f.Message}}
	}
	switch fault := fault.(type) {
	case types.BaseNoPermission:
		fault.GetNoPermission().Object, fault.GetNoPermission().PrivilegeId = &object, f.Privilege
	case *types.ManagedObjectNotFound:
		fault.Obj = object
	case *types.NoDiskSpace:
		fault.Datastore = "LocalDS_0"
	}
	return fault
}

// elapsed fires after Millis, or never.
func (f *Fault) elapsed() <-chan time.Time {
	if f.Millis == 0 {
		return nil
	}
	return time.After(time.Duration(f.Millis) * time.Millisecond)
}

// wait returns after Millis, or when the fault is cleared.
func (f *Fault) wait() {
	select {
	case <-f.elapsed():
	case <-f.cleared:
	}
}

// faultSet holds the faults in force.
type faultSet struct {
	mutex  sync.Mutex
	faults []*Fault
	lastID int
}

func (s *faultSet) add(fault Fault) Fault {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lastID++
	fault.ID, fault.cleared = s.lastID, make(chan struct{})
	stored := fault
	s.faults = append(s.faults, &stored)
	return fault
}

// remove clears one fault, or all when id is 0.
func (s *faultSet) remove(id int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.faults = slices.DeleteFunc(s.faults, func(f *Fault) bool {
		if id != 0 && f.ID != id {
			return false
		}
		close(f.cleared)
		return true
	})
}

// list returns the faults of these kinds, or all of them.
func (s *faultSet) list(kinds ...Kind) []Fault {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := []Fault{}
	for _, f := range s.faults {
		if len(kinds) == 0 || slices.Contains(kinds, f.Kind) {
			found = append(found, *f)
		}
	}
	return found
}

// strike counts a call against every fault of these kinds, and returns the first that is due.
func (s *faultSet) strike(method string, kinds ...Kind) (due Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, f := range s.faults {
		// A star stands for a part of a path too.
		matches, _ := path.Match(strings.ReplaceAll(f.Method, "/", "|"), strings.ReplaceAll(method, "/", "|"))
		if !slices.Contains(kinds, f.Kind) || f.Method != "" && !matches {
			continue
		}
		f.matched++
		if due.Kind == "" && f.matched >= f.Nth && (f.Count == 0 || f.Hits < f.Count) {
			f.Hits++
			due = *f
		}
	}
	return due
}
