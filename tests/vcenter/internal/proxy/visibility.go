package proxy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/sim"
	"mooring.test/vcenter/internal/xmltree"
)

const (
	searches = "searches"
	reads    = "reads"
	updates  = "updates"
)

var hidingPlaces = []string{searches, reads, updates}

// visibility decides which VMs the product gets to see.
type visibility struct {
	vcenter *sim.VCenter
	faults  *faultSet

	mutex sync.Mutex
	// announced holds, for each property filter, the VMs that entered and have not left.
	announced map[string]map[string]bool
}

// hiddenFrom returns the references of the VMs that are hidden from a place.
func (v *visibility) hiddenFrom(place string) map[string]bool {
	hidden := map[string]bool{}
	for _, fault := range v.faults.list(Hide) {
		if len(fault.From) == 0 || slices.Contains(fault.From, place) {
			hidden[fault.hidden] = true
		}
	}
	return hidden
}

// namedIn finds a hidden VM that a call reads or changes by reference.
func (v *visibility) namedIn(call *xmltree.Node) (vm types.ManagedObjectReference, named bool) {
	hidden := v.hiddenFrom(reads)
	call.Walk(func(node *xmltree.Node) bool {
		if isVM(node) && hidden[node.Text] {
			vm, named = reference(node), true
		}
		return !named
	})
	return vm, named
}

// filter takes hidden VMs out of the reply to a call.
func (v *visibility) filter(call *xmltree.Node, reply []byte) []byte {
	if call == nil {
		return reply
	}
	place := reads
	switch method := call.Name.Local; {
	case strings.HasPrefix(method, "Find"):
		place = searches
	case strings.HasPrefix(method, "WaitForUpdates"):
		place = updates
	}
	hidden := v.hiddenFrom(place)
	if len(hidden) == 0 && place != updates {
		return reply
	}
	envelope, err := xmltree.Parse(reply)
	if err != nil {
		return reply
	}
	var edits []xmltree.Edit
	envelope.Walk(func(node *xmltree.Node) bool {
		subject := node.Child("obj")
		if name := node.Name.Local; name == "returnval" && subject == nil || name == "ManagedObjectReference" {
			subject = node
		}
		if isVM(subject) && hidden[subject.Text] {
			edits = append(edits, node.Remove())
			return false
		}
		return true
	})
	for _, set := range envelope.Payload().Child("returnval").All("filterSet") {
		edits = append(edits, v.departures(set, hidden)...)
	}
	return xmltree.Apply(reply, edits)
}

// departures adds a "leave" for each announced VM that is now hidden or gone.
// Gone ones need it because the simulator, unlike vCenter, forgets a "leave"
// that falls into the same batch as a Resend.
func (v *visibility) departures(set *xmltree.Node, hidden map[string]bool) (edits []xmltree.Edit) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	filter := set.Child("filter").Value()
	if v.announced == nil {
		v.announced = map[string]map[string]bool{}
	}
	if v.announced[filter] == nil {
		v.announced[filter] = map[string]bool{}
	}
	announced := v.announced[filter]
	for _, update := range set.All("objectSet") {
		switch object := update.Child("obj"); {
		case !isVM(object) || hidden[object.Text]:
		case update.Child("kind").Value() == "leave":
			delete(announced, object.Text)
		default:
			announced[object.Text] = true
		}
	}
	// A filter can have several sets in one reply; the last has the last word.
	for _, later := range set.Parent.All("filterSet") {
		if later.Start > set.Start && later.Child("filter").Value() == filter {
			return nil
		}
	}
	for vm := range announced {
		if hidden[vm] || v.vcenter.Registry.Get(types.ManagedObjectReference{Type: "VirtualMachine", Value: vm}) == nil {
			delete(announced, vm)
			edits = append(edits, set.Append(fmt.Sprintf(
				`<objectSet><kind>leave</kind><obj type="VirtualMachine">%s</obj></objectSet>`, vm)))
		}
	}
	return edits
}

func isVM(node *xmltree.Node) bool { return node.Attribute("", "type") == "VirtualMachine" }
