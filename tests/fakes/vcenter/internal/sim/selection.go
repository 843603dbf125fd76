package sim

import (
	"reflect"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// selection is the objects that a filter reaches. Finding them reads only lists of references.
type selection struct {
	members queue
	places  []types.ManagedObjectReference
	// junctions holds the objects whose properties led to members.
	junctions map[types.ManagedObjectReference]bool
}

func (s selection) leadsThrough(object types.ManagedObjectReference) bool { return s.junctions[object] }

func isPlace(object types.ManagedObjectReference) bool {
	return object.Type != "VirtualMachine" && !strings.HasPrefix(object.Type, "Task")
}

func isSet(flag *bool) bool { return flag != nil && *flag }

func selectObjects(ctx *simulator.Context, spec types.PropertyFilterSpec) (selection, types.BaseMethodFault) {
	named := map[string]*types.TraversalSpec{}
	eachTraversal(spec, func(step *types.TraversalSpec) { named[step.Name] = step })
	type visit struct {
		object types.ManagedObjectReference
		step   *types.TraversalSpec
	}
	visited := map[visit]bool{}
	found := selection{junctions: map[types.ManagedObjectReference]bool{}}
	var fault types.BaseMethodFault

	var reach func(types.ManagedObjectReference, bool, []types.BaseSelectionSpec)
	reach = func(object types.ManagedObjectReference, skip bool, steps []types.BaseSelectionSpec) {
		if !skip {
			if isPlace(object) {
				found.places = append(found.places, object)
			}
			found.members.add(object)
		}
		for _, selected := range steps {
			step, inline := selected.(*types.TraversalSpec)
			if !inline {
				step = named[selected.GetSelectionSpec().Name]
			}
			if step == nil {
				fault = &types.InvalidArgument{InvalidProperty: "undefined TraversalSpec name"}
			} else if !visited[visit{object, step}] {
				visited[visit{object, step}], found.junctions[object] = true, true
				for _, next := range referencesAt(ctx, object, step.Path) {
					reach(next, isSet(step.Skip), step.SelectSet)
				}
			}
		}
	}
	for _, root := range spec.ObjectSet {
		// The simulator reports a root that leads nowhere, even one that is to be skipped.
		reach(root.Obj, isSet(root.Skip) && root.SelectSet != nil, root.SelectSet)
	}
	return found, fault
}

func eachTraversal(spec types.PropertyFilterSpec, visit func(*types.TraversalSpec)) {
	var descend func([]types.BaseSelectionSpec)
	descend = func(steps []types.BaseSelectionSpec) {
		for _, selected := range steps {
			if step, inline := selected.(*types.TraversalSpec); inline {
				visit(step)
				descend(step.SelectSet)
			}
		}
	}
	for _, root := range spec.ObjectSet {
		descend(root.SelectSet)
	}
}

// referencesAt returns nothing if the object is gone, or has no references at the path.
func referencesAt(ctx *simulator.Context, reference types.ManagedObjectReference, path string) []types.ManagedObjectReference {
	object := ctx.Session.Get(reference)
	if object == nil {
		return nil
	}
	defer ctx.Map.AcquireLock(ctx, object)()
	value := reflect.ValueOf(object).Elem()
	for name := range strings.SplitSeq(path, ".") {
		if value.Kind() != reflect.Struct || name == "" {
			return nil
		}
		value = value.FieldByName(strings.ToUpper(name[:1]) + name[1:])
		for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
	}
	if value.IsValid() {
		switch held := value.Interface().(type) {
		case types.ManagedObjectReference:
			return []types.ManagedObjectReference{held}
		case []types.ManagedObjectReference:
			return slices.Clone(held)
		}
	}
	return nil
}
