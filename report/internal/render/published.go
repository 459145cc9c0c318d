package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"text/template"
)

// published returns a value as its JSON form has it: maps under the JSON names, lists,
// strings, numbers and booleans, with no methods. A field that JSON would omit is
// there with its zero value, so that a missing key is always a mistake.
func published(v reflect.Value) any {
	if !v.IsValid() {
		return nil
	}
	if marshaler, ok := v.Interface().(json.Marshaler); ok && v.Kind() != reflect.Pointer {
		var plain any
		if data, err := marshaler.MarshalJSON(); err != nil || json.Unmarshal(data, &plain) != nil {
			return nil
		}
		return plain
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		return published(v.Elem())
	case kind == reflect.Struct:
		return publishedFields(v)
	case kind == reflect.Map:
		entries := map[string]any{}
		for key, value := range v.Seq2() {
			entries[fmt.Sprint(published(key))] = published(value)
		}
		return entries
	case kind == reflect.Slice || kind == reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = published(v.Index(i))
		}
		return list
	case kind == reflect.String:
		return v.String()
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return v.Uint()
	case v.CanFloat():
		return v.Float()
	}
	return v.Interface()
}

func publishedFields(v reflect.Value) map[string]any {
	fields := map[string]any{}
	for _, field := range reflect.VisibleFields(v.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value, err := v.FieldByIndexErr(field.Index); err == nil && field.IsExported() && !field.Anonymous && name != "-" {
			fields[cmp.Or(name, field.Name)] = published(value)
		}
	}
	return fields
}

// onPublished lets a template call functions of the model's types with published values.
func onPublished(typed template.FuncMap) template.FuncMap {
	adapted := template.FuncMap{}
	for name, function := range typed {
		f := reflect.ValueOf(function)
		adapted[name] = func(args ...any) (any, error) {
			if len(args) != f.Type().NumIn() {
				return nil, fmt.Errorf("it has %d arguments and takes %d", len(args), f.Type().NumIn())
			}
			in := make([]reflect.Value, len(args))
			for i, arg := range args {
				var err error
				if in[i], err = decoded(arg, f.Type().In(i)); err != nil {
					return nil, fmt.Errorf("argument %d: %w", i+1, err)
				}
			}
			return published(f.Call(in)[0]), nil
		}
	}
	return adapted
}

func decoded(arg any, want reflect.Type) (reflect.Value, error) {
	if reflect.TypeOf(arg) == want {
		return reflect.ValueOf(arg), nil
	}
	value := reflect.New(want)
	data, err := json.Marshal(arg)
	if err == nil {
		err = json.Unmarshal(data, value.Interface())
	}
	return value.Elem(), err
}
