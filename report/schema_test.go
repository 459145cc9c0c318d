package report_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hangreport/hangreport/internal/testenv"
	"github.com/hangreport/hangreport/report"
	"github.com/hangreport/hangreport/report/internal/model"
)

// publishable lets later releases add fields, and rules out null, which the output never has.
func publishable(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	if slices.Contains(s.Types, "null") {
		s.Type, s.Types = s.Types[1], nil
	}
	for _, property := range s.Properties {
		publishable(property)
	}
	publishable(s.Items)
}

func TestOutputFitsThePublishedSchema(t *testing.T) {
	t.Parallel()
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[model.Status]():     {Type: "string", Enum: []any{"hung", "degraded", "no-hang-found", "inconclusive"}},
		reflect.TypeFor[model.Confidence](): {Type: "string", Enum: []any{"certain", "likely", "possible"}},
	}}
	schemas := map[bool]*jsonschema.Resolved{}
	for name, root := range map[string]reflect.Type{"report": reflect.TypeFor[report.Report](), "comparison": reflect.TypeFor[report.Comparison]()} {
		s, err := jsonschema.ForType(root, options)
		if err != nil {
			t.Fatal(err)
		}
		publishable(s)
		s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "A hangreport "+name
		text, _ := json.MarshalIndent(s, "", " ")
		testenv.Generated(t, "../docs/schema/"+name+".json", string(text)+"\n")
		if schemas[name == "comparison"], err = s.Resolve(nil); err != nil {
			t.Fatal(err)
		}
	}
	all := pages(t, report.JSON)
	all["no test hung"] = written(t, report.Merge(nil), report.JSON)
	for _, name := range []string{"two-dumps.log", "go127-labels.txt"} {
		all[name] = written(t, fromText(t, form(t, name)), report.JSON)
	}
	for name, page := range all {
		var value map[string]any
		err := json.Unmarshal([]byte(page), &value)
		if schema := schemas[strings.HasSuffix(name, "comparison")]; err != nil || schema.Validate(value) != nil {
			t.Errorf("%s: %v %v", name, err, schema.Validate(value))
		} else if delete(value, "warnings"); schema.Validate(value) == nil {
			t.Errorf("%s fits without its warnings", name)
		}
	}
}
