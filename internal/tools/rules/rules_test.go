package main

import (
	"strings"
	"testing"
	"testing/fstest"
)

func findingsIn(t *testing.T, files map[string]string) []finding {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	sources, err := parseAll(fsys)
	if err != nil {
		t.Fatal(err)
	}
	return check(sources)
}

func TestRules(t *testing.T) {
	const cli, driver = "internal/cli/a.go", "internal/drivers/npm/a.go"
	long := strings.Repeat("x", 113)
	for _, c := range []struct{ file, body, rule string }{
		{cli, "\t// " + long, ""},
		{cli, "\t// x" + long, "columns"},
		{cli, "_ = `\n" + long + long + "\n`", ""},
		{cli, "if err := f(); err != nil {}", ""},
		{cli, "if err = f(); err != nil {}", "header"},
		{cli, "if a {} else if n++; n > 1 {}", "header"},
		{cli, "switch f(); {}", "header"},
		{cli, "switch f(); x.(type) {}", "header"},
		{cli, `_ = pkg.Type == "cargo"`, "name"},
		{cli, `open("sub/package.json")`, "name"},
		{cli, `say("run\nnpm ci")`, "name"},
		{cli, "isPyPI()", "name"},
		{cli, "readNPMLock()", "name"},
		{cli, `pipe("uuid", bundle, trust, "vendor")`, ""},
		{cli, `_ = Command{Example: "npm ci"}`, ""},
		{cli, "//rules:allow-name the API's word\nget(\"yarn-berry-zip\")", ""},
		{cli, "//rules:allow-name the API's word\nget()\nget(\"yarn\")", "name"},
		{cli, "//rules:allow-name\nget(\"yarn\")", "name"},
		{"internal/verdict/a.go", `_ = Command{Example: "npm ci"}`, "name"},
		{"internal/cli/a_test.go", `open("package.json")`, ""},
		{driver, `open("package.json")`, ""},
		{driver, `diag.New(codes.Used, "text")`, ""},
		{driver, `diag.New("made_up", "text")`, "code"},
		{driver, `diag.New(prefix+codes.Used, "text")`, "code"},
		{driver, `diag.New(pick(codes.Used, "made_up"), "text")`, "code"},
		{driver, `diag.Code(err, "made_up")`, "code"},
		{driver, `code := fmt.Sprintf("vendor_%s", kind)`, "code"},
		{driver, `_ = Event{ErrorCode: "made_up"}`, "code"},
		{driver, `_ = err.Code == "used"`, "code"},
	} {
		var rules []string
		for _, f := range findingsIn(t, map[string]string{
			c.file:               "package p\nfunc f() {\n" + c.body + "\n}\n",
			"internal/diag/a.go": "package diag\nfunc New(code, format string) { _ = codes.Used }\n",
			codesFile:            "package codes\nconst Used = \"used\"\n",
		}) {
			rules = append(rules, f.rule)
		}
		if got := strings.Join(rules, " "); got != c.rule {
			t.Errorf("%s: %s: got %q, want %q", c.file, c.body, got, c.rule)
		}
	}
}

func TestACodeThatOnlyTestsUseIsUnused(t *testing.T) {
	findings := findingsIn(t, map[string]string{
		codesFile:   "package codes\nconst Idle = \"idle\"\n",
		"a_test.go": "package p\nvar _ = codes.Idle\n",
	})
	if len(findings) != 1 || !strings.Contains(findings[0].message, "Idle") {
		t.Errorf("got %v", findings)
	}
}

func TestTheBacklogOnlyShrinks(t *testing.T) {
	old, fresh := finding{file: "old.go", rule: "columns"}, finding{file: "new.go", rule: "columns"}
	allowed := countOf([]finding{old, old})
	for _, c := range []struct {
		findings []finding
		excess   int
		left     string
	}{
		{[]finding{old, old}, 0, "old.go columns 2\n"},
		{[]finding{old, old, old}, 3, "old.go columns 2\n"},
		{[]finding{old, fresh}, 1, "old.go columns 1\n"},
		{nil, 0, ""},
	} {
		excess, left := allowed.excess(c.findings), allowed.shrunkTo(c.findings).String()
		if len(excess) != c.excess || left != backlogHeading+c.left {
			t.Errorf("%v: got %v and %q", c.findings, excess, left)
		}
	}
}
