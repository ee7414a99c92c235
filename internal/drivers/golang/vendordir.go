package golang

import (
	"bytes"
	"path"
	"strings"

	"golang.org/x/mod/module"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// A vendorModule is a module's part in vendor/modules.txt.
type vendorModule struct {
	replacement string
	packages    []string
}

// vendorList returns nil unless the build loads its packages from vendor/.
func (b *build) vendorList() map[module.Version]*vendorModule {
	data, err := b.fsys.ReadFile("vendor/modules.txt")
	// The go command passes over a module's vendor/ in a workspace, and the reverse.
	if err != nil || bytes.HasPrefix(data, []byte("## workspace")) != (b.files[0].name == goWork) {
		return nil
	}
	list, current := map[module.Version]*vendorModule{}, &vendorModule{}
	for line := range strings.Lines(string(data)) {
		left, replacement, _ := strings.Cut(line, "=>")
		switch fields := strings.Fields(left); {
		case len(fields) == 3 && fields[0] == "#":
			current = &vendorModule{replacement: strings.TrimSpace(replacement)}
			list[module.Version{Path: fields[1], Version: fields[2]}] = current
		case len(fields) == 1:
			current.packages = append(current.packages, fields[0])
		}
	}
	return list
}

// vendorLags reports whether vendor/ was made before r's target was. The go
// command notices a changed directive, but not changed files behind one.
func (b *build) vendorLags(r directive) bool {
	list := b.vendorList()
	if list == nil {
		return false
	}
	listed := list[r.Old]
	if listed == nil || listed.replacement != spell(r.New) {
		return true
	}
	for _, pkg := range listed.packages {
		if r.dir() != "" && b.differs(path.Join("vendor", pkg), r.dir()+strings.TrimPrefix(pkg, r.Old.Path)) {
			return true
		}
	}
	return false
}

// differs compares the files that two directories both have: vendor/ leaves some out.
func (b *build) differs(vendored, source string) bool {
	files, _ := b.fsys.ReadDir(vendored) // without them the build fails aloud
	for _, f := range files {
		want, err := b.fsys.ReadFile(path.Join(source, f.Name()))
		if err != nil {
			continue
		}
		if have, _ := b.fsys.ReadFile(path.Join(vendored, f.Name())); !bytes.Equal(have, want) {
			return true
		}
	}
	return false
}

func (b *build) vendorCommand() string {
	if b.files[0].name == goWork {
		return "go work vendor"
	}
	return "go mod vendor"
}

// vendorAdvice is for the user after any change to what the build loads.
func (b *build) vendorAdvice() *ecosystems.Problem {
	if b.vendorList() == nil {
		return nil
	}
	return diag.New(codes.GoVendorOutOfDate, "the build loads vendor/, which does not have this change yet").Fix("run `%s`", b.vendorCommand())
}
