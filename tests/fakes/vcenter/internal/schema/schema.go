// Package schema checks a SOAP request as strictly as vCenter does, which the
// simulator does not. The reference is govmomi's types, generated from the WSDL.
package schema

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	_ "github.com/vmware/govmomi/pbm/types" // registers the storage policy types
	"github.com/vmware/govmomi/vim25/types"

	"mooring.test/vcenter/internal/xmltree"
)

const (
	envelopeNamespace = "http://schemas.xmlsoap.org/soap/envelope/"
	instanceNamespace = "http://www.w3.org/2001/XMLSchema-instance"
	schemaNamespace   = "http://www.w3.org/2001/XMLSchema"
)

var primitives = map[string]reflect.Type{
	"string":       reflect.TypeFor[string](),
	"anyURI":       reflect.TypeFor[string](),
	"boolean":      reflect.TypeFor[bool](),
	"byte":         reflect.TypeFor[int8](),
	"short":        reflect.TypeFor[int16](),
	"int":          reflect.TypeFor[int32](),
	"long":         reflect.TypeFor[int64](),
	"float":        reflect.TypeFor[float32](),
	"double":       reflect.TypeFor[float64](),
	"dateTime":     reflect.TypeFor[time.Time](),
	"base64Binary": reflect.TypeFor[[]byte](),
}

// Check returns the first way in which a request breaks the schema. action is
// its SOAPAction header, which announces the API version.
func Check(envelope *xmltree.Node, action string) error {
	call := envelope.Payload()
	if call == nil || envelope.Name.Space != envelopeNamespace || envelope.Name.Local != "Envelope" {
		return errors.New("not a SOAP envelope with one call in its body")
	}
	c := checker{namespace: call.Name.Space}
	_, c.version, _ = strings.Cut(strings.Trim(action, `"`), "/")
	if c.namespace != "urn:vim25" && c.namespace != "urn:pbm" {
		return fmt.Errorf("%s: unknown namespace %q", call.Name.Local, c.namespace)
	}
	request, known := c.lookUp(call.Name.Local)
	if !known {
		return fmt.Errorf("%s: unknown method", call.Name.Local)
	}
	return c.element(call, request, call.Name.Local)
}

type checker struct{ namespace, version string }

func (c checker) lookUp(name string) (reflect.Type, bool) {
	if c.namespace == "urn:pbm" {
		if found, ok := types.TypeFunc()("pbm:" + name); ok {
			return found, true
		}
	}
	return types.TypeFunc()(name)
}

func (c checker) element(node *xmltree.Node, declared reflect.Type, path string) error {
	actual, err := c.actualType(node, declared)
	switch {
	case err != nil:
	case actual == reflect.TypeFor[types.ManagedObjectReference]():
		if node.Attribute("", "type") == "" || node.Text == "" || len(node.Children) > 0 {
			err = errors.New("a reference needs a type attribute and a value")
		}
	case actual.Kind() == reflect.Struct && actual != primitives["dateTime"]:
		return c.sequence(node, actual, path)
	default:
		err = scalar(node, actual)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// actualType applies the element's xsi:type, which a polymorphic field must have.
func (c checker) actualType(node *xmltree.Node, declared reflect.Type) (reflect.Type, error) {
	polymorphic := declared.Kind() == reflect.Interface
	name := node.Attribute(instanceNamespace, "type")
	if name == "" {
		if polymorphic {
			return nil, errors.New("missing xsi:type")
		}
		return declared, nil
	}
	actual, known := c.lookUp(name)
	if prefix, local, prefixed := strings.Cut(name, ":"); prefixed {
		switch node.Namespace(prefix) {
		case schemaNamespace:
			actual, known = primitives[local]
		case "urn:vim25", "urn:pbm":
			actual, known = c.lookUp(local)
		default:
			return nil, fmt.Errorf("xsi:type %q has an undeclared prefix", name)
		}
	}
	if !known {
		return nil, fmt.Errorf("unknown xsi:type %q", name)
	}
	if actual == declared || polymorphic && reflect.PointerTo(actual).Implements(declared) {
		return actual, nil
	}
	return nil, fmt.Errorf("xsi:type %q is not a %s", name, strings.TrimPrefix(declared.Name(), "Base"))
}

func (c checker) sequence(node *xmltree.Node, kind reflect.Type, path string) error {
	if strings.TrimSpace(node.Text) != "" {
		return fmt.Errorf("%s: text in a %s", path, kind.Name())
	}
	fields := fieldsOf(kind)
	last := -1
	for _, child := range node.Children {
		name := child.Name.Local
		at := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		switch {
		case at < 0:
			return fmt.Errorf("%s: unknown element <%s> in a %s", path, name, kind.Name())
		case child.Name.Space != c.namespace:
			return fmt.Errorf("%s: <%s> is not in the namespace %s", path, name, c.namespace)
		case at < last:
			return fmt.Errorf("%s: wrong order: <%s> belongs before <%s>", path, name, fields[last].name)
		case at == last && !fields[at].repeated:
			return fmt.Errorf("%s: <%s> is repeated", path, name)
		case c.version != "" && newer(fields[at].since, c.version):
			return fmt.Errorf("%s: <%s> needs API %s, but %s was announced", path, name, fields[at].since, c.version)
		}
		last = at
		if err := c.element(child, fields[at].kind, path+"/"+name); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.required && node.Child(f.name) == nil {
			return fmt.Errorf("%s: required element <%s> is missing", path, f.name)
		}
	}
	if kind == reflect.TypeFor[types.PropertySpec]() {
		return checkPaths(node)
	}
	return nil
}

type field struct {
	name, since        string
	kind               reflect.Type
	required, repeated bool
}

// fieldsOf lists a type's elements in schema order: inherited ones come first.
func fieldsOf(kind reflect.Type) []field {
	var fields []field
	for member := range kind.Fields() {
		if member.Anonymous {
			fields = append(fields, fieldsOf(member.Type)...)
			continue
		}
		// The properties of managed objects are named in JSON alone.
		name, options, _ := strings.Cut(cmp.Or(member.Tag.Get("xml"), member.Tag.Get("json")), ",")
		f := field{name: name, since: member.Tag.Get("vim"), kind: member.Type}
		f.required = !strings.Contains(options, "omitempty")
		switch f.kind.Kind() {
		case reflect.Pointer:
			f.kind, f.required = f.kind.Elem(), false
		case reflect.Slice:
			f.kind, f.repeated = f.kind.Elem(), true
		case reflect.Interface:
			// govmomi marks no anyType field as optional, though most are.
			f.required = f.required && f.kind.NumMethod() > 0
		}
		fields = append(fields, f)
	}
	return fields
}

func scalar(node *xmltree.Node, kind reflect.Type) (err error) {
	if len(node.Children) > 0 {
		return fmt.Errorf("unknown element <%s> in a simple value", node.Children[0].Name.Local)
	}
	zero := reflect.Zero(kind)
	if enum, ok := zero.Interface().(interface{ Strings() []string }); ok && !slices.Contains(enum.Strings(), node.Text) {
		return fmt.Errorf("%q is not a %s", node.Text, kind.Name())
	}
	switch {
	case kind == primitives["dateTime"]:
		_, err = time.Parse(time.RFC3339Nano, node.Text)
	case kind == primitives["base64Binary"]:
		_, err = base64.StdEncoding.DecodeString(node.Text)
	case kind.Kind() == reflect.Bool && !slices.Contains([]string{"true", "false", "1", "0"}, node.Text):
		err = fmt.Errorf("%q is not a boolean", node.Text)
	case zero.CanInt():
		_, err = strconv.ParseInt(node.Text, 10, kind.Bits())
	case zero.CanFloat():
		_, err = strconv.ParseFloat(node.Text, kind.Bits())
	}
	return err
}

// newer compares dotted versions, in which a missing part counts as zero.
func newer(a, b string) bool {
	parts := func(version string) []int {
		numbers := make([]int, 4)
		for i, part := range strings.SplitN(version, ".", len(numbers)) {
			numbers[i], _ = strconv.Atoi(part)
		}
		return numbers
	}
	return slices.Compare(parts(a), parts(b)) > 0
}
