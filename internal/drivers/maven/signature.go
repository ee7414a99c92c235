package maven

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/zipfile"
)

// signedDir holds the artifact of a patch that gives a whole jar with a signature. Only
// that file has the patch's hash, so it stays as the proof, and builds get an unsigned copy.
const signedDir = "signed"

// isSignature reports whether a member signs the others. Java would refuse a patched one.
func isSignature(name string) bool {
	dir, base := path.Split(strings.ToUpper(name))
	signs := slices.Contains([]string{".SF", ".RSA", ".DSA", ".EC"}, path.Ext(base)) || strings.HasPrefix(base, "SIG-")
	return dir == "META-INF/" && signs
}

func withoutSignature(files ecosystems.Tree) ecosystems.Tree {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, _ ecosystems.File) bool { return isSignature(name) })
	return files
}

func packUnsigned(files ecosystems.Tree) ([]byte, error) {
	return zipfile.Write(jarMembers(withoutSignature(files)))
}

// isUnsignedCopy reports whether a jar has exactly the members of another, less the signature.
func isUnsignedCopy(pkg ecosystems.Package, jar, of []byte) bool {
	have, err := eco{}.Unpack(pkg, jar)
	want, otherErr := eco{}.Unpack(pkg, of)
	same := func(a, b ecosystems.File) bool { return bytes.Equal(a.Data, b.Data) }
	return err == nil && otherErr == nil && maps.EqualFunc(have, withoutSignature(want), same)
}

// isSignedArtifact goes by the artifact's name or path. Any other lies in the directory of a version.
func isSignedArtifact(name string) bool { return path.Base(path.Dir(name)) == signedDir }

// artifactPath returns where a patch's vendored artifact lies.
func artifactPath(fsys fs.FS, r release, uuid string) string {
	if signed := vendored(uuid, path.Join(signedDir, r.file(".jar"))); exists(fsys, signed) {
		return signed
	}
	return vendored(uuid, r.path(".jar"))
}

// jarToServe returns what builds get of an artifact.
func jarToServe(pkg ecosystems.Package, a ecosystems.Artifact) ([]byte, error) {
	if !isSignedArtifact(a.Name) {
		return a.Archive, nil
	}
	files, err := eco{}.Unpack(pkg, a.Archive)
	if err != nil {
		return nil, err
	}
	return packUnsigned(files)
}

// servesArtifact reports whether a jar is what builds should get of the vendored artifact.
func servesArtifact(fsys fs.FS, r release, uuid string, jar []byte) bool {
	name := artifactPath(fsys, r, uuid)
	artifact, err := fs.ReadFile(fsys, name)
	switch {
	case err != nil:
		return true // the core reports a lost artifact
	case isSignedArtifact(name):
		return isUnsignedCopy(r.pkg(), jar, artifact)
	}
	return bytes.Equal(jar, artifact)
}
