// Package scanners sets grype, trivy and osv-scanner up for tests: offline, and
// with databases that hold only the advisories given.
package scanners

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/testing/testkit"
)

// An Advisory concerns every version of a package below 99.
type Advisory struct {
	GHSA, CVE string
	// Type is the package's purl type.
	Type, Name string
}

// words are what each database calls an ecosystem. None has a word for JSR.
var words = map[string]struct{ grype, trivy, osv string }{
	"npm":      {grype: "npm", trivy: "npm", osv: "npm"},
	"pypi":     {grype: "python", trivy: "pip", osv: "PyPI"},
	"golang":   {grype: "go-module", trivy: "go", osv: "Go"},
	"cargo":    {grype: "rust-crate", trivy: "cargo", osv: "crates.io"},
	"maven":    {grype: "java-archive", trivy: "maven", osv: "Maven"},
	"gem":      {grype: "gem", trivy: "rubygems", osv: "RubyGems"},
	"composer": {grype: "php-composer", trivy: "composer", osv: "Packagist"},
	"nuget":    {grype: "dotnet", trivy: "nuget", osv: "NuGet"},
}

// Install returns the environment in which the scanners, and jq, are on the
// PATH and know those advisories. osv-scanner still needs its flag --offline.
func Install(t testing.TB, advisories ...Advisory) []string {
	t.Helper()
	programs := testkit.Conda(t, "grype=0.110.0", "trivy=0.70.0", "osv-scanner=2.2.2", "jq")
	home := testkit.NewProject(t, nil)
	writeGrype(t, home, advisories)
	writeTrivy(t, home, advisories)
	writeOSV(t, home, advisories)
	return []string{
		"PATH=" + programs + string(os.PathListSeparator) + os.Getenv("PATH"),
		"GRYPE_DB_CACHE_DIR=" + home.Path("grype"),
		"GRYPE_DB_AUTO_UPDATE=false", "GRYPE_DB_VALIDATE_AGE=false", "GRYPE_DB_VALIDATE_BY_HASH_ON_START=false",
		"GRYPE_CHECK_FOR_APP_UPDATE=false", "GRYPE_EXTERNAL_SOURCES_ENABLE=false",
		"TRIVY_CACHE_DIR=" + home.Path("trivy"), "TRIVY_CACHE_BACKEND=memory", "TRIVY_SCANNERS=vuln",
		"TRIVY_OFFLINE_SCAN=true", "TRIVY_SKIP_DB_UPDATE=true", "TRIVY_SKIP_JAVA_DB_UPDATE=true",
		"TRIVY_SKIP_VERSION_CHECK=true", "TRIVY_DISABLE_TELEMETRY=true",
		"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY=" + home.Path("osv"),
	}
}

// grypeSchema has the tables and columns of schema 6 that grype queries.
const grypeSchema = `
create table db_metadata (build_timestamp datetime, model, revision, addition);
insert into db_metadata values (datetime(), 6, 1, 4);
create table epss_metadata (date datetime);
insert into epss_metadata values (datetime());
create table providers (id);
insert into providers values ('github');

create table blobs (id integer primary key, value);
create table packages (id, ecosystem, name);
create table vulnerability_handles (id, name, status, provider_id, blob_id);
create table affected_package_handles (id, vulnerability_id, package_id, blob_id, operating_system_id);

create table unaffected_package_handles as select * from affected_package_handles;
create table cpes (id);
create table cwe_handles (id, cve);
create table epss_handles (id, cve);
create table known_exploited_vulnerability_handles (id, cve);
create table operating_systems (id);
create table operating_system_specifier_overrides (alias);
create table package_cpes (package_id, cpe_id);
create table package_specifier_overrides (ecosystem, replacement_ecosystem);
create table vulnerability_aliases (name, alias);
`

const grypeRows = `
insert into blobs values (%[1]d, '{"id": "%[2]s", "aliases": ["%[3]s"], "cves": ["%[3]s"],
	"ranges": [{"version": {"constraint": "<99.0.0"}, "fix": {"version": "99.0.0", "state": "fixed"}}]}');
insert into packages values (%[1]d, '%[4]s', '%[5]s');
insert into vulnerability_handles values (%[1]d, '%[2]s', 'active', 'github', %[1]d);
insert into affected_package_handles values (%[1]d, %[1]d, %[1]d, %[1]d, null);
`

func writeGrype(t testing.TB, home *testkit.Project, advisories []Advisory) {
	script := grypeSchema
	for i, a := range advisories {
		script += fmt.Sprintf(grypeRows, i+1, a.GHSA, a.CVE, words[a.Type].grype, a.Name)
	}
	home.Write(testkit.Files{"grype/6/import.json": `{"client_version": "v6.1.4", "digest": "xxh64:0"}`})
	const runSQL = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
	home.Exec(testkit.Tool(t, "python3"), "-c", runSQL, "grype/6/vulnerability.db", script)
}

const trivyRanges = `{"VendorIDs": [%q], "VulnerableVersions": ["<99.0.0"], "PatchedVersions": ["99.0.0"]}`

func writeTrivy(t testing.TB, home *testkit.Project, advisories []Advisory) {
	home.Write(testkit.Files{"trivy/db/metadata.json": `{"Version": 2}`})
	db, err := bolt.Open(home.Path("trivy/db/trivy.db"), 0o644, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error {
		details, err := tx.CreateBucket([]byte("vulnerability"))
		must(t, err)
		for _, a := range advisories {
			must(t, details.Put([]byte(a.CVE), []byte(`{"Severity": "HIGH"}`)))
			source, err := tx.CreateBucketIfNotExists([]byte(words[a.Type].trivy + "::tests"))
			must(t, err)
			name := a.Name
			if a.Type == "nuget" { // as in the real database
				name = strings.ToLower(name)
			}
			pkg, err := source.CreateBucketIfNotExists([]byte(name))
			must(t, err)
			ranges := fmt.Appendf(nil, trivyRanges, a.GHSA)
			must(t, pkg.Put([]byte(a.CVE), ranges))
		}
		return nil
	}))
	must(t, db.Close())
}

const osvRecord = `{"id": %q, "aliases": [%q], "modified": "2026-01-01T00:00:00Z", "affected": [{
	"package": {"ecosystem": %q, "name": %q},
	"ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "99.0.0"}]}]}]}`

func writeOSV(t testing.TB, home *testkit.Project, advisories []Advisory) {
	for typ, word := range words {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for _, a := range index.Filter(advisories, func(a Advisory) bool { return a.Type == typ }) {
			member, err := w.Create(a.GHSA + ".json")
			must(t, err)
			_, err = fmt.Fprintf(member, osvRecord, a.GHSA, a.CVE, word.osv, a.Name)
			must(t, err)
		}
		must(t, w.Close())
		home.Write(testkit.Files{"osv/osv-scanner/" + word.osv + "/all.zip": archive.String()})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
