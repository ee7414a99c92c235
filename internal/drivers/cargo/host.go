package cargo

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/archive/tarball"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
)

// An indexRow describes one release in a registry's index.
type indexRow struct {
	Name     string              `json:"name"`
	Version  string              `json:"vers"`
	Needs    []indexNeed         `json:"deps"`
	Checksum string              `json:"cksum"`
	Features map[string][]string `json:"features"`
	Links    string              `json:"links,omitempty"`
	Yanked   bool                `json:"yanked"`
}

type indexNeed struct {
	Name            string   `json:"name"`
	Range           string   `json:"req"`
	Features        []string `json:"features"`
	Optional        bool     `json:"optional"`
	DefaultFeatures bool     `json:"default_features"`
	Target          string   `json:"target,omitempty"`
	Kind            string   `json:"kind"`
	Registry        string   `json:"registry,omitempty"`
	Package         string   `json:"package,omitempty"`
}

// host makes a sparse registry that has one crate.
func host(p ecosystems.Project, pkg ecosystems.Package, _ string, files ecosystems.Tree) (driver.Hosting, error) {
	files = maps.Clone(files)
	delete(files, checksumName)
	archive, err := tarball.Pack(dirName(pkg), files)
	if err != nil {
		return driver.Hosting{}, err
	}
	manifest, err := tomledit.Parse(manifestName, string(files[manifestName].Data))
	if err != nil {
		return driver.Hosting{}, err
	}
	row := indexRow{
		Name: pkg.Name, Version: pkg.Version, Needs: needsOf(manifest), Checksum: patch.SHA256(archive),
		Features: map[string][]string{}, Links: manifest.Str("package", "links"),
	}
	for _, feature := range manifest.Get("features").Items() {
		row.Features[feature.Key] = stringsOf(feature)
	}
	// A dependency with no registry would be looked for in this one.
	public := publicIndex(p)
	for i := range row.Needs {
		row.Needs[i].Registry = cmp.Or(row.Needs[i].Registry, public)
	}
	line, err := json.Marshal(row)
	registry := func(address string) (ecosystems.Override, map[string][]byte) {
		override := ecosystems.Override{
			Kind: "cargo-sparse", IndexURL: "sparse+" + address + "/index/",
			Identifiers: map[string]string{"name": pkg.Name, "version": pkg.Version, "cargoCksumSha256": row.Checksum},
		}
		return override, map[string][]byte{
			"index/config.json":                                []byte(`{"dl":` + jsonedit.Quote(address+"/dl") + "}"),
			"index/" + indexPath(pkg.Name):                     line,
			"dl/" + pkg.Name + "/" + pkg.Version + "/download": archive,
		}
	}
	return driver.Hosting{Name: dirName(pkg) + ".crate", Archive: archive, Registry: registry}, err
}

// publicIndex returns the default registry as the project's lock names it.
func publicIndex(p ecosystems.Project) string {
	lock, err := tomledit.Read(p.Disk, lockName)
	if err != nil {
		return ""
	}
	for _, entry := range lock.Get("package").Items() {
		if source := entry.Str("source"); isPublic(source) {
			return source[len("registry+"):]
		}
	}
	return ""
}

// needsOf returns what a published manifest needs in order to be built.
func needsOf(manifest *tomledit.Doc) []indexNeed {
	needs := []indexNeed{}
	add := func(table *tomledit.Node, target string) {
		for _, kind := range [][2]string{{"dependencies", "normal"}, {"build-dependencies", "build"}} {
			for _, n := range table.Get(kind[0]).Items() {
				needs = append(needs, indexNeed{
					Name: n.Key, Range: cmp.Or(n.Str("version"), n.Str(), "*"), Features: stringsOf(n.Get("features")),
					Optional:        n.Get("optional").Raw() == "true",
					DefaultFeatures: cmp.Or(n.Get("default-features"), n.Get("default_features")).Raw() != "false",
					Target:          target, Kind: kind[1], Registry: n.Str("registry-index"),
					Package: n.Str("package"),
				})
			}
		}
	}
	add(manifest.Get(), "")
	for _, target := range manifest.Get("target").Items() {
		add(target, target.Key)
	}
	return needs
}

func stringsOf(list *tomledit.Node) []string {
	all := []string{}
	for _, item := range list.Items() {
		all = append(all, item.Str())
	}
	return all
}
