package sim

import (
	"reflect"
	"slices"

	"github.com/vmware/govmomi/vim25/types"
)

// snapshot holds the properties of the objects that a filter has reported.
type snapshot map[types.ManagedObjectReference]map[string]types.AnyType

// compare returns the updates that lead from the snapshot to these objects.
// Of those that were asked for, the rest have left.
func (s snapshot) compare(asked []types.ManagedObjectReference, objects []types.ObjectContent) (updates []types.ObjectUpdate) {
	present := map[types.ManagedObjectReference]bool{}
	for _, object := range objects {
		present[object.Obj] = true
		before, known := s[object.Obj]
		update := types.ObjectUpdate{Obj: object.Obj, Kind: types.ObjectUpdateKindModify}
		assign := func(name string, value types.AnyType) {
			update.ChangeSet = append(update.ChangeSet, types.PropertyChange{Op: types.PropertyChangeOpAssign, Name: name, Val: value})
		}
		for _, property := range object.PropSet {
			if !reflect.DeepEqual(before[property.Name], property.Val) {
				assign(property.Name, property.Val)
			}
		}
		for name, value := range before {
			if value != nil && !slices.ContainsFunc(object.PropSet, func(p types.DynamicProperty) bool { return p.Name == name }) {
				assign(name, nil)
			}
		}
		if !known {
			update.Kind, update.MissingSet = types.ObjectUpdateKindEnter, object.MissingSet
		}
		if !known || len(update.ChangeSet) > 0 {
			updates = append(updates, update)
		}
	}
	for _, object := range asked {
		if _, known := s[object]; known && !present[object] {
			updates = append(updates, types.ObjectUpdate{Obj: object, Kind: types.ObjectUpdateKindLeave})
		}
	}
	return updates
}

func (s snapshot) apply(updates []types.ObjectUpdate) {
	for _, update := range updates {
		switch update.Kind {
		case types.ObjectUpdateKindLeave:
			delete(s, update.Obj)
		case types.ObjectUpdateKindEnter:
			s[update.Obj] = map[string]types.AnyType{}
		}
		for _, change := range update.ChangeSet {
			s[update.Obj][change.Name] = change.Val
		}
	}
}
