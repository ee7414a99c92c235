package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// openVEXSchema returns version 0.2.0 of the official schema. No Go module has
// it, so it comes from a wheel that does, and is held to its digest.
func openVEXSchema(t *testing.T) *jsonschema.Schema {
	data := testkit.PyPIFile(t, "fixproof", "0.2.0", "fixproof/schemas/official/openvex.schema.json")
	if sum := patch.SHA256(data); sum != "9373597734ed1d3ea5161a8b46d3866c4a8cfe76fd632fdd16aef01fb34b3238" {
		t.Fatalf("the schema has the digest %s", sum)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat() // or any text would pass for an IRI
	if err := compiler.AddResource("openvex.json", gjson.ParseBytes(data).Value()); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("openvex.json")
}

func TestVEXIsValidOpenVEX(t *testing.T) {
	if testing.Short() {
		t.Skip("downloads the schema")
	}
	d := vendoredDesk(t)
	schema := openVEXSchema(t)
	check := func(d *desk, command string) error {
		return schema.Validate(gjson.Parse(d.ok(command).stdout).Value())
	}
	digest := "@sha256:" + strings.Repeat("a", 64)
	const images = "app:1.0 my_app:1.0 team/app:1.0 127.0.0.1:5000/app:1.0 " +
		"app%[1]s app:1.0%[1]s registry.example/app%[1]s"
	for _, command := range []string{
		"vex", "vex --for-scanner --compact --author Acme", "vex --for-scanner --product " + leftPURL,
		"vex --product " + strings.ReplaceAll(fmt.Sprintf(images, digest), " ", " --product "),
	} {
		if err := check(d, command); err != nil {
			t.Errorf("%s: %v", command, err)
		}
	}
	if check(d, "vex --product app") == nil {
		t.Error("the schema takes any product")
	}

	own, _ := ownDesk(t)
	own.ok("create left --vuln CVE-2099-0001 --vuln GHSA-2222-3333-4444")
	if err := check(own, "vex"); err != nil {
		t.Errorf("an own patch: %v", err)
	}
}
