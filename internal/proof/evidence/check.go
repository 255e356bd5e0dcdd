package evidence

import (
	"fmt"
	"reflect"
	"slices"
)

// Check reports the first thing in a record that refers to nothing. A bundle can come from anyone.
func (e *Evidence) Check() error {
	for _, run := range e.Record.Runs {
		if run.Suite < 0 || run.Suite >= len(e.Record.Suites) || slices.ContainsFunc(run.Only, func(t TestID) bool { return t.Suite != run.Suite }) {
			return fmt.Errorf("a run is of the suite %d, and there is none", run.Suite)
		}
	}
	return e.checkArtifacts(reflect.ValueOf(e.Record))
}

func (e *Evidence) checkArtifacts(v reflect.Value) (err error) {
	visit := func(inner reflect.Value) {
		if err == nil {
			err = e.checkArtifacts(inner)
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		visit(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() && v.Type().Field(i).Tag.Get("json") != "-" {
				visit(v.Field(i))
			}
		}
	case reflect.Slice, reflect.Map:
		for _, inner := range v.Seq2() {
			visit(inner)
		}
	case reflect.String:
		if name := Artifact(v.String()); v.Type() == reflect.TypeOf(name) && name != "" && e.Artifacts[name] == nil {
			return fmt.Errorf("the evidence refers to %q, which the bundle lacks", name)
		}
	}
	return err
}
