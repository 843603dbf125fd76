package sim

import (
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

// follower keeps one filter up to date, by collecting only the objects that there is news of.
type follower struct {
	spec types.PropertyFilterSpec
	// properties holds the first part of each path that the filter reads or follows, or "" for all.
	properties map[string]bool
	// unheard is guarded by the mutex of updates, and the rest by the watch's turn.
	unheard news

	selection selection
	due       queue
	told      snapshot
	// strict is nil unless the vCenter is.
	strict *strictness
}

func newFollower(spec types.PropertyFilterSpec) *follower {
	f := &follower{spec: spec, properties: map[string]bool{}, unheard: news{everything: true}, told: snapshot{}}
	for _, wanted := range spec.PropSet {
		f.properties[""] = f.properties[""] || isSet(wanted.All)
		for _, path := range wanted.PathSet {
			f.properties[propertyOf(path)] = true
		}
	}
	eachTraversal(spec, func(step *types.TraversalSpec) { f.properties[propertyOf(step.Path)] = true })
	return f
}

func propertyOf(path string) string {
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end]
	}
	return path
}

func (f *follower) caresFor(changes []types.PropertyChange) bool {
	return f.properties[""] || slices.ContainsFunc(changes, func(change types.PropertyChange) bool {
		return f.properties[propertyOf(change.Name)]
	})
}

// hear works out which objects are due to be collected.
func (f *follower) hear(ctx *simulator.Context, heard news) types.BaseMethodFault {
	before := f.selection
	if f.strict != nil {
		f.due.add(f.strict.due()...)
		// The tasks that it began with are followed, but no change to the list of them is noticed.
		if f.strict.loaded && f.spec.ObjectSet[0].Obj.Type == "TaskManager" {
			for _, object := range heard.objects.order {
				if object.Type == "Task" && before.members.holds[object] {
					f.due.add(object)
				}
			}
			return nil
		}
	}
	if heard.everything || heard.census || slices.ContainsFunc(heard.objects.order, before.leadsThrough) {
		now, fault := selectObjects(ctx, f.spec)
		if fault != nil {
			return fault
		}
		f.selection = now
		for _, object := range now.members.order {
			if heard.everything || !before.members.holds[object] {
				f.due.add(object)
			}
		}
		for _, object := range before.members.order {
			if !now.members.holds[object] {
				f.due.add(object)
			}
		}
	}
	moved := false
	for _, object := range heard.objects.order {
		if f.selection.members.holds[object] {
			f.due.add(object)
			moved = moved || isPlace(object)
		}
	}
	// A change to one place alters others in silence, such as a host's list of datastores. They are few.
	if moved {
		f.due.add(f.selection.places...)
	}
	return nil
}

// page returns up to limit updates, and whether there are more.
func (f *follower) page(ctx *simulator.Context, collector *simulator.PropertyCollector, isHidden func(types.ManagedObjectReference) bool, limit int) (page []types.ObjectUpdate, more bool, fault types.BaseMethodFault) {
	for len(f.due.order) > 0 {
		// Once the page is full, objects are only looked at, until one shows that there is more.
		full := len(page) == limit
		asked := f.due.first(max(1, limit-len(page)))
		objects, fault := f.collect(ctx, collector, asked, isHidden)
		if fault != nil {
			return nil, false, fault
		}
		for i := range objects {
			if _, known := f.told[objects[i].Obj]; f.strict != nil {
				f.strict.veil(&objects[i], !known)
			}
		}
		changed := f.told.compare(asked, objects)
		if full && len(changed) > 0 {
			return page, true, nil
		}
		for _, update := range changed {
			if f.strict != nil {
				update = inParts(update, f.told[update.Obj])
			}
			page = append(page, update)
		}
		f.told.apply(changed)
		f.due.drop(len(asked))
	}
	if f.strict != nil {
		f.strict.loaded = true
	}
	return page, false, nil
}

// collect leaves out the objects that are gone, hidden or no longer selected.
func (f *follower) collect(ctx *simulator.Context, collector *simulator.PropertyCollector, asked []types.ManagedObjectReference, isHidden func(types.ManagedObjectReference) bool) ([]types.ObjectContent, types.BaseMethodFault) {
	spec := types.PropertyFilterSpec{PropSet: f.spec.PropSet, ReportMissingObjectsInResults: types.NewBool(true)}
	for _, object := range asked {
		if f.selection.members.holds[object] && !isHidden(object) {
			spec.ObjectSet = append(spec.ObjectSet, types.ObjectSpec{Obj: object})
		}
	}
	reply := collector.RetrievePropertiesEx(ctx, &types.RetrievePropertiesEx{SpecSet: []types.PropertyFilterSpec{spec}})
	if fault := reply.Fault(); fault != nil {
		return nil, fault.Detail.Fault.(types.BaseMethodFault)
	}
	return reply.(*methods.RetrievePropertiesExBody).Res.Returnval.Objects, nil
}
