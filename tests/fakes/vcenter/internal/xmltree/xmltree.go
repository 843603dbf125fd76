// Package xmltree reads XML into a tree that remembers where each element was,
// so that a document can be edited without encoding the rest of it again.
package xmltree

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
)

// Node is an element. Its methods accept nil, so that paths can be chained.
type Node struct {
	xml.StartElement
	Text     string
	Parent   *Node
	Children []*Node
	// Where the element lies in the document, in bytes.
	start, end int
}

// Parse returns the root element.
func Parse(document []byte) (*Node, error) {
	decoder := xml.NewDecoder(bytes.NewReader(document))
	top := &Node{}
	current := top
	for {
		offset := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child := &Node{StartElement: token.Copy(), Parent: current, start: offset}
			current.Children = append(current.Children, child)
			current = child
		case xml.EndElement:
			current.end = int(decoder.InputOffset())
			current = current.Parent
		case xml.CharData:
			current.Text += string(token)
		}
	}
	if len(top.Children) != 1 {
		return nil, errors.New("expected one root element")
	}
	return top.Children[0], nil
}

// All returns the children with this local name.
func (n *Node) All(name string) []*Node {
	if n == nil {
		return nil
	}
	var found []*Node
	for _, child := range n.Children {
		if child.Name.Local == name {
			found = append(found, child)
		}
	}
	return found
}

// Child returns the first child with this local name, or nil.
func (n *Node) Child(name string) *Node {
	if all := n.All(name); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Value returns the element's text.
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Attribute returns an attribute's value, or "".
func (n *Node) Attribute(space, name string) string {
	if n == nil {
		return ""
	}
	for _, attr := range n.Attr {
		if attr.Name.Space == space && attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

// Namespace returns what a prefix stands for at this element, or "".
func (n *Node) Namespace(prefix string) string {
	for ; n != nil; n = n.Parent {
		if uri := n.Attribute("xmlns", prefix); uri != "" {
			return uri
		}
	}
	return ""
}

// Payload returns the one element in a SOAP envelope's body, or nil.
func (n *Node) Payload() *Node {
	if body := n.Child("Body"); body != nil && len(body.Children) == 1 {
		return body.Children[0]
	}
	return nil
}

// Walk visits the element and, wherever visit returns true, its children.
func (n *Node) Walk(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, child := range n.Children {
			child.Walk(visit)
		}
	}
}

// Without returns the document less these elements, which are in its order and not nested.
func Without(document []byte, elements []*Node) []byte {
	var out []byte
	position := 0
	for _, element := range elements {
		out = append(out, document[position:element.start]...)
		position = element.end
	}
	return append(out, document[position:]...)
}
