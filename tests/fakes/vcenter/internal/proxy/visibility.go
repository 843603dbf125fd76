package proxy

import (
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/xmltree"
)

const (
	searches = "searches"
	reads    = "reads"
	updates  = "updates"
)

var hidingPlaces = []string{searches, reads, updates}

// visibility decides which VMs the product gets to see.
type visibility struct{ faults *faultSet }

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
		return reply // the collector leaves them out by itself
	}
	hidden := v.hiddenFrom(place)
	if len(hidden) == 0 {
		return reply
	}
	envelope, err := xmltree.Parse(reply)
	if err != nil {
		return reply
	}
	var unseen []*xmltree.Node
	envelope.Walk(func(node *xmltree.Node) bool {
		subject := node.Child("obj")
		if name := node.Name.Local; name == "returnval" && subject == nil || name == "ManagedObjectReference" {
			subject = node
		}
		if isVM(subject) && hidden[subject.Text] {
			unseen = append(unseen, node)
			return false
		}
		return true
	})
	return xmltree.Without(reply, unseen)
}

// withoutSingleKeys takes every single key of extraConfig out of a reply, and leaves the whole list in.
func withoutSingleKeys(reply []byte) []byte {
	envelope, err := xmltree.Parse(reply)
	if err != nil {
		return reply
	}
	var keys []*xmltree.Node
	envelope.Walk(func(node *xmltree.Node) bool {
		isKey := strings.HasPrefix(node.Child("name").Value(), "config.extraConfig[")
		if isKey {
			keys = append(keys, node)
		}
		return !isKey
	})
	return xmltree.Without(reply, keys)
}

func isVM(node *xmltree.Node) bool { return node.Attribute("", "type") == "VirtualMachine" }
