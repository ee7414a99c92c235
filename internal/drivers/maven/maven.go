// Package maven patches the dependencies of Maven and Gradle builds.
//
// Both tools keep one cache for all projects, and Maven trusts it before any
// repository. So a Maven pin names a version that no cache can hold unpatched,
// VERSION-socket.UUID8, and a repository that has it. Maven never fetches a
// version twice, so a vendored one also ends in its jar's digest. Gradle keeps
// repositories apart, so there one generated script sends the release to ours.
//
// Our edits of a pom are marked and say what they replaced. The way back
// therefore needs no ledger, and a build can be resolved as if it had no pins.
package maven

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	purlType   = "maven"
	suffixMark = "-socket."
	// suffixDigits is how much of a patch's uuid its version carries.
	suffixDigits = 8
)

// A release is a package's coordinates.
type release struct{ group, artifact, version string }

func releaseOf(pkg ecosystems.Package) release {
	group, artifact, _ := strings.Cut(pkg.Name, "/")
	return release{group: group, artifact: artifact, version: pkg.Version}
}

// parseRelease reads GROUP:ARTIFACT:VERSION.
func parseRelease(text string) (release, bool) {
	parts := strings.Split(text, ":")
	if len(parts) != 3 {
		return release{}, false
	}
	r := release{group: parts[0], artifact: parts[1], version: parts[2]}
	return r, r.check() == nil
}

// releaseAt reads a repository's GROUP/ARTIFACT/VERSION directory.
func releaseAt(dir string) release {
	group := strings.ReplaceAll(path.Dir(path.Dir(dir)), "/", ".")
	return release{group: group, artifact: path.Base(path.Dir(dir)), version: path.Base(dir)}
}

func (r release) String() string { return r.group + ":" + r.artifact + ":" + r.version }

func (r release) pkg() ecosystems.Package {
	return ecosystems.NewPackage(purlType, r.group+"/"+r.artifact, r.version)
}

// dir is the release's place in a repository.
func (r release) dir() string {
	return path.Join(strings.ReplaceAll(r.group, ".", "/"), r.artifact, r.version)
}

func (r release) file(extension string) string { return r.artifact + "-" + r.version + extension }

func (r release) path(extension string) string { return r.dir() + "/" + r.file(extension) }

// suffixed is the release under the version that a patch gives it.
func (r release) suffixed(uuid string) release {
	r.version += suffixMark + strings.ToLower(uuid[:suffixDigits])
	return r
}

// vendoredAs is the release under the version that Maven gets a vendored jar by. No
// other bytes have it, so one cache serves checkouts that are in different modes.
func (r release) vendoredAs(uuid string, jar []byte) release {
	r = r.suffixed(uuid)
	r.version += "." + patch.SHA256(jar)[:suffixDigits]
	return r
}

// plain takes a patch's suffix off, and returns the digits of its uuid if there was one.
func (r release) plain() (_ release, digits string) {
	version, suffix, _ := strings.Cut(r.version, suffixMark)
	digits, digest, hasDigest := strings.Cut(suffix, ".")
	isDigits := func(s string) bool { return len(s) == suffixDigits && strings.Trim(s, "0123456789abcdef") == "" }
	if !isDigits(digits) || hasDigest && !isDigits(digest) {
		return r, ""
	}
	r.version = version
	return r, digits
}

func (r release) isOtherVersionOf(other release) bool {
	return r.group == other.group && r.artifact == other.artifact && r.version != other.version
}

// check returns an error unless each part is safe in a path, in XML and in a script.
func (r release) check() error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+~"
	for _, part := range append(strings.Split(r.group, "."), r.artifact, r.version) {
		if strings.Trim(part, ".") == "" || strings.Trim(part, allowed) != "" {
			return diag.New(codes.UnsafeCoordinates, "%q is not a group, an artifact and a version", r.String()).
				Fix("remove the patch")
		}
	}
	return nil
}

// vendored returns where a file of a patch's own repository lies.
func vendored(uuid, name string) string { return path.Join(patch.VendorDir(purlType, uuid), name) }

// readOptional returns "" for a file that does not exist.
func readOptional(fsys fs.FS, name string) (string, error) {
	text, err := splice.Read(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func exists(fsys fs.FS, name string) bool {
	_, err := fs.Stat(fsys, name)
	return err == nil
}

// normalized is a text as any checkout has it.
func normalized(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, splice.BOM), "\r\n", "\n"))
}

// store writes a file unless it has that content already.
func store(d *ecosystems.Draft, name string, data []byte, phase txn.Phase) error {
	if old, err := d.ReadFile(name); err == nil && string(old) == string(data) {
		return nil
	}
	return d.WriteFile(name, data, txn.InPhase(phase))
}

// discard removes a file, if there is one, and the directories that this empties.
// A patch's own directory is the core's to remove.
func discard(d *ecosystems.Draft, name string, phase txn.Phase) error {
	for exists(d, name) && name != "." && name != path.Dir(patch.VendorRoot) {
		if path.Dir(name) == path.Join(patch.VendorRoot, purlType) {
			return nil
		}
		if entries, _ := d.ReadDir(name); len(entries) > 0 { // a file has none
			return nil
		}
		if err := d.Remove(name, txn.InPhase(phase)); err != nil {
			return err
		}
		name = path.Dir(name)
	}
	return nil
}
