package schema

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/xmltree"
)

var index = regexp.MustCompile(`\[[^]]*]`)

// checkPaths refuses a PropertySpec with a path that its type does not declare. vCenter then
// refuses the whole filter, where the simulator only leaves that property out.
func checkPaths(spec *xmltree.Node) error {
	kind := spec.Child("type").Text
	if !mo.IsManagedObjectType(kind) {
		return fmt.Errorf("%q is no kind of managed object", kind)
	}
	object, err := mo.ObjectContentToType(types.ObjectContent{Obj: types.ManagedObjectReference{Type: kind}})
	if err != nil {
		return err
	}
	for _, path := range spec.Children {
		if path.Name.Local == "pathSet" && !declares(reflect.TypeOf(object), path.Text) {
			return fmt.Errorf("a %s has no property %q", kind, path.Text)
		}
	}
	return nil
}

func declares(kind reflect.Type, path string) bool {
	for name := range strings.SplitSeq(index.ReplaceAllString(path, ""), ".") {
		if kind.Kind() == reflect.Interface {
			kind, _ = types.TypeFunc()(strings.TrimPrefix(kind.Name(), "Base"))
		}
		if kind == nil || kind.Kind() != reflect.Struct {
			return false
		}
		fields := fieldsOf(kind)
		at := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if at < 0 {
			return false
		}
		kind = fields[at].kind
	}
	return true
}
