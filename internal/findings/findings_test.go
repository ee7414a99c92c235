package findings_test

import (
	"slices"
	"testing"

	"github.com/socketpatch/socket-patch/internal/findings"
	"github.com/socketpatch/socket-patch/internal/testing/scanners"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

func TestTheReportsOfRealScanners(t *testing.T) {
	testkit.Slow(t)
	advisory := scanners.Advisory{GHSA: "GHSA-2222-cccc-ffff", CVE: "CVE-2099-1234", Type: "npm", Name: "@s/x"}
	p := testkit.NewProject(t, nil).With(scanners.Install(t, advisory)...)
	p.Write(testkit.Files{"package-lock.json": `{"lockfileVersion": 3, "packages": {
		"": {"dependencies": {"@s/x": "^1.0.0"}}, "node_modules/@s/x": {"version": "1.2.3"}}}`})
	for _, command := range []string{
		"grype dir:. -o json", "trivy fs -f json .", "osv-scanner scan source --offline --format json .",
	} {
		r := p.TryExec("sh", "-c", command)
		found, err := findings.Parse(command, []byte(r.Stdout))
		if err != nil || len(found) != 1 {
			t.Fatalf("%s: %v, %v, from:\n%s", command, found, err, r.Output())
		}
		f := found[0]
		if f.Name != "@s/x" || f.Version != "1.2.3" || !slices.Equal(f.Fixed, []string{"99.0.0"}) ||
			!slices.Contains(f.IDs, advisory.CVE) {
			t.Errorf("%s: %+v", command, f)
		}
	}
}
