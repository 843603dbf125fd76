// Package naming holds Go's text/template to the table that Mooring's naming templates are tested with.
package naming

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"text/template"
)

var functions = template.FuncMap{
	"trimSuffix": func(suffix, text string) string { return strings.TrimSuffix(text, suffix) },
	"trunc": func(count int, text string) string {
		if count < 0 {
			return text[max(0, len(text)+count):]
		}
		return text[:min(count, len(text))]
	},
}

func render(source, machine string) (string, error) {
	parsed, err := template.New("name").Funcs(functions).Option("missingkey=error").Parse(source)
	if err != nil {
		return "", err
	}
	var name strings.Builder
	err = parsed.Execute(&name, map[string]any{"machine": map[string]any{"name": machine}})
	return name.String(), err
}

func TestTheTableHoldsGosResults(t *testing.T) {
	table, err := os.ReadFile("cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		var want struct {
			Template, Machine string
			Name              *string
		}
		if err := json.Unmarshal([]byte(line), &want); err != nil {
			t.Fatal(err)
		}
		got, err := render(want.Template, want.Machine)
		if (err != nil) != (want.Name == nil) || err == nil && got != *want.Name {
			t.Errorf("%sgives %q, %v", line, got, err)
		}
	}
}
