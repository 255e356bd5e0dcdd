package yamlfile

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of the files that decode into T. Unknown keys fail it, so that an editor marks them.
func Schema[T any]() ([]byte, error) {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[time.Duration]():   {Type: "string", Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`},
		reflect.TypeFor[json.RawMessage](): {},
	}})
	if err != nil {
		return nil, err
	}
	annotate(schema, reflect.TypeFor[T]())
	schema.Schema = "https://json-schema.org/draft/2020-12/schema"
	raw, err := json.MarshalIndent(schema, "", "  ")
	return append(raw, '\n'), err
}

// annotate adds what our own tags say.
func annotate(schema *jsonschema.Schema, t reflect.Type) {
	if schema == nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		annotate(schema, t.Elem())
	case reflect.Slice:
		annotate(schema.Items, t.Elem())
	case reflect.Map:
		annotate(schema.AdditionalProperties, t.Elem())
	case reflect.Struct:
		var short *jsonschema.Schema
		for _, f := range fieldsOf(t) {
			property := schema.Properties[f.key]
			if property == nil {
				continue
			}
			annotate(property, f.Type)
			property.Description = f.Tag.Get("doc")
			for _, value := range f.enum() {
				property.Enum = append(property.Enum, value)
			}
			if f.short() {
				short = property.CloneSchemas()
			}
		}
		if short != nil {
			long := *schema
			*schema = jsonschema.Schema{AnyOf: []*jsonschema.Schema{short, &long}}
		}
	}
}
