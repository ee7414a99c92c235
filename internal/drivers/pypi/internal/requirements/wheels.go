package requirements

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/internal/pinning"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/pep"
)

// furtherWheel marks a line that pins another platform's wheel of the release above it.
const furtherWheel = "  # socket-patch: another platform"

func (l line) isFurtherWheel() bool { return strings.HasPrefix(l.comment, furtherWheel) }

// A placedWheel is a pin with the marker for where it installs.
type placedWheel struct {
	pin    *ecosystems.Pin
	marker string
}

// place gives each wheel a marker, so that every machine gets exactly one. The
// last takes all machines that are left: where it does not fit the install then
// fails, and does not go on to the index's release.
func place(t pinning.Target) (placed []placedWheel) {
	tags := func(pin *ecosystems.Pin) pep.Tags { return pep.ReadTags(pep.TagWords(pin.Location)) }
	pins := slices.Clone(t.All)
	slices.SortStableFunc(pins, func(a, b *ecosystems.Pin) int { return rank(tags(a)) - rank(tags(b)) })
	var others []string
	for _, pin := range pins {
		where, elsewhere := tags(pin).Markers()
		if slices.Contains(others, elsewhere) {
			t.Warn(diag.New(codes.VendorPlatformLocked, "%s is not pinned: no marker tells it from another wheel",
				pep.Filename(pin.Location)).Fix("if you need that platform, use uv.lock, pylock.toml or --mode agent"))
			continue
		}
		terms := []string{where}
		for i, earlier := range placed {
			if tags(earlier.pin).Overlaps(tags(pin)) {
				terms = append(terms, others[i])
			}
		}
		placed = append(placed, placedWheel{pin: pin, marker: conjunction(terms...)})
		others = append(others, elsewhere)
		if where == "" {
			break // it installs anywhere
		}
	}
	last := len(placed) - 1
	placed[last].marker = conjunction(others[:last]...)
	return placed
}

// rank puts narrow wheels before wide ones, and usual builds before rare ones.
func rank(t pep.Tags) int {
	switch {
	case t.System == "":
		return 4
	case t.Musl || t.FreeThreaded:
		return 3
	case t.Python == "" || t.OrLater:
		return 2
	case len(t.Machines) > 1:
		return 1
	}
	return 0
}

func conjunction(terms ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(terms), func(term string) bool { return term == "" }), " and ")
}

// within narrows the user's marker to a wheel's.
func within(users, wheel string) string {
	if users == "" || wheel == "" {
		return users + wheel
	}
	return "(" + users + ") and " + wheel
}
