package patch

import (
	"slices"
	"testing"
)

func TestHashIsGitsBlobID(t *testing.T) {
	// printf '' | git hash-object --stdin, in a SHA-256 repository
	if got := Hash(nil); got != "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813" {
		t.Errorf("got %s", got)
	}
}

func TestNamesThatLeaveThePackage(t *testing.T) {
	for _, key := range []string{"package/../x", "/x", "package//x", `..\x`, "C:/x", "a\x00", "package/", "."} {
		if (Record{Files: map[string]Change{key: {}}}).CheckNames() == nil {
			t.Errorf("%q was accepted", key)
		}
	}
	if (Record{Files: map[string]Change{"a": {}, "package/a": {}}}).CheckNames() == nil {
		t.Error("one file under two keys was accepted")
	}
	if err := (Record{Files: map[string]Change{"package/..a/b c.js": {}}}).CheckNames(); err != nil {
		t.Error(err)
	}
}

func TestCompare(t *testing.T) {
	fixes := func(severities ...string) map[string]Vulnerability {
		m := map[string]Vulnerability{}
		for _, s := range severities {
			m[s] = Vulnerability{Severity: s}
		}
		return m
	}
	best := []Record{
		{UUID: "7", Vulnerabilities: fixes("CRITICAL")},
		{UUID: "6", Vulnerabilities: fixes("moderate", "low")},
		{UUID: "5", Vulnerabilities: fixes("medium"), ExportedAt: "2026-03-01T00:00:00Z"},
		{UUID: "4", Vulnerabilities: fixes("medium"), ExportedAt: "Sun, 01 Feb 2026 00:00:00 GMT"},
		{UUID: "3", Vulnerabilities: fixes("medium"), ExportedAt: "soon", Tier: Paid},
		{UUID: "1", Vulnerabilities: fixes("medium")},
		{UUID: "2", Vulnerabilities: fixes("medium")},
	}
	got := slices.Clone(best)
	slices.Reverse(got)
	slices.SortFunc(got, Compare)
	if !slices.EqualFunc(got, best, func(a, b Record) bool { return a.UUID == b.UUID }) {
		t.Errorf("got %v", got)
	}
}

func TestAWeakDigestDoesNotStandInForAStrongOne(t *testing.T) {
	const sha1OfX = "sha1-EfatjsUqKYSrqv18O1FlA3hcIHI="
	if !Satisfies([]byte("x"), sha1OfX) || Satisfies([]byte("x"), sha1OfX+" "+SRI([]byte("y"))) || Satisfies([]byte("x"), "") {
		t.Error("wrong digest chosen")
	}
}

func TestPinsAreKnownByTheirPlace(t *testing.T) {
	const id = "11111111-1111-4111-8111-111111111111"
	for url, want := range map[string]string{
		"https://server.example/patch/npm/x/1/grant/" + id + "/x-1.tgz#ab": id,
		"https://registry.example/x/" + id + "/x-1.tgz":                    "",
		"https://registry.example/patch/-/patch-1.tgz":                     "",
	} {
		if got := HostedUUID(url); got != want {
			t.Errorf("HostedUUID(%q) = %q", url, got)
		}
	}
	dir := VendorDir("npm", id)
	if VendoredUUID(dir+"/x.tgz") != id || VendoredUUID("../"+dir+"/x.tgz") != "" || VendoredUUID(dir+"/../../x") != "" {
		t.Error("wrong patch for a path")
	}
}
