package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaFile = "docs/output.schema.json"

// CheckAnswer holds what a command line printed against the published schema,
// if it asked for JSON.
func CheckAnswer(t testing.TB, args []string, stdout string) {
	t.Helper()
	if !slices.Contains(args, "--json") && !slices.Contains(args, "-j") {
		return
	}
	if err := ValidateAnswer(stdout); err != nil {
		t.Errorf("the answer of `%s` does not fit %s: %v\n%s", strings.Join(args, " "), schemaFile, err, stdout)
	}
}

// ValidateAnswer returns why a document is not an answer that the schema describes.
func ValidateAnswer(text string) error {
	schema, err := answerSchema()
	if err != nil {
		return err
	}
	answer, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(answer)
}

var answerSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(root, schemaFile))
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
	if err != nil {
		return nil, err
	}
	closeObjects(document)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(schemaFile, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaFile)
})

// closeObjects forbids members that a schema does not list. The published one
// allows them, for later releases, but this release must describe all that it prints.
func closeObjects(node any) {
	schema, ok := node.(map[string]any)
	if !ok {
		return
	}
	for _, child := range schema {
		closeObjects(child)
	}
	if schema["type"] != nil && schema["properties"] != nil {
		schema["additionalProperties"] = false
	}
}
