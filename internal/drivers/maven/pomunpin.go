package maven

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/base/index"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/txn"
)

func (pomFormat) Unpin(d *ecosystems.Draft, pins []*ecosystems.Pin) error {
	poms, err := readReactor(d)
	if poms == nil {
		return refuseAll(pins, err)
	}
	pins = index.Filter(pins, func(pin *ecosystems.Pin) bool { // any other was never pinned
		return releaseOf(pin.Package).check() == nil && patch.IsUUID(pin.UUID)
	})
	releases, patches, unmarked := map[release]bool{}, map[string]bool{}, map[release]bool{}
	untrusted := map[string]string{}
	for _, pin := range pins {
		r := releaseOf(pin.Package)
		releases[r] = true
		unmarked[r] = forgetReferenceEdits(d.Ledger, pin)
		all := []string{strings.ToLower(pin.UUID[:suffixDigits])}
		for _, p := range poms {
			all = append(all, p.digitsOf(r)...)
		}
		for _, digits := range all {
			patches[digits] = true
			untrusted[r.suffixed(digits).path(".jar")] = ""
			untrusted[r.suffixed(digits).path(".pom")] = ""
		}
		if err := unstock(d, r, pin.UUID); err != nil {
			return err
		}
	}
	theirs := choice{
		version:    func(r release, _ string) bool { return releases[r] },
		repository: func(uuid string) bool { return patches[uuid[:suffixDigits]] },
		unmarked:   unmarked,
	}
	if err := poms.each(func(p *pom) error { return p.strip(theirs) }); err != nil {
		return err
	}
	if err := trust(d, untrusted); err != nil {
		return err
	}
	return poms.save(d, ecosystems.After)
}

// forgetReferenceEdits drops the reference client's record of a pin, and reports whether it added a managed entry.
func forgetReferenceEdits(ledger *ecosystems.Ledger, pin *ecosystems.Pin) (managed bool) {
	r := releaseOf(pin.Package)
	edits := ledger.Edits(pin)
	*edits = slices.DeleteFunc(*edits, func(e ecosystems.Edit) bool {
		its := strings.HasPrefix(e.Kind, "redirect_maven_dep_") && e.Key == r.group+":"+r.artifact
		managed = managed || its && e.Kind == "redirect_maven_dep_management"
		return its
	})
	return managed
}

// unstock takes out of a patch's repository what Maven could fetch.
func unstock(d *ecosystems.Draft, r release, uuid string) error {
	// The reference client's checksums would let Maven cache the patched jar under the plain version.
	theirs := []string{vendored(uuid, r.path(".jar.sha1")), vendored(uuid, r.path(".pom.sha1"))}
	for _, name := range append(theirs, stocked(d, r, uuid, "")...) {
		if err := discard(d, name, txn.Clean); err != nil {
			return err
		}
	}
	return nil
}
