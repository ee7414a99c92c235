package cargo

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/disk"
	"github.com/socketpatch/socket-patch/internal/patch"
	"github.com/socketpatch/socket-patch/internal/text/tomledit"
	"github.com/socketpatch/socket-patch/txn"
)

const (
	configDir  = ".cargo"
	configFile = "config.toml"

	defaultRegistry = "crates-io"
	registryPrefix  = "socket-patch-"
	// legacyRoot held the copies of the reference client's older releases.
	legacyRoot = ".socket/cargo-patches/"
)

// readConfig returns the file in dir that cargo prefers, or an empty one.
func readConfig(fsys ecosystems.FS, dir string) (*tomledit.Doc, error) {
	for _, name := range []string{"config", configFile} {
		// Cargo too passes over a directory that it may not look into.
		if name = path.Join(dir, name); exists(fsys, name) {
			return tomledit.Read(fsys, name)
		}
	}
	return tomledit.Parse(path.Join(dir, configFile), "")
}

// A settings value holds the files that cargo merges, the nearest first.
type settings []*tomledit.Doc

func readSettings(p ecosystems.Project) (settings, error) {
	dirs := []string{configDir}
	for dir := p.Root; dir != path.Dir(dir); dir = path.Dir(dir) {
		dirs = append(dirs, path.Join(path.Dir(dir), configDir))
	}
	var s settings
	for _, dir := range append(dirs, home(p)) {
		doc, err := readConfig(p.Disk, dir)
		if err != nil {
			return nil, err
		}
		s = append(s, doc)
	}
	return s, nil
}

func home(p ecosystems.Project) string {
	user := cmp.Or(p.Getenv("HOME"), p.Getenv("USERPROFILE"))
	return resolve(p.Root, cmp.Or(p.Getenv("CARGO_HOME"), filepath.Join(user, configDir)))
}

// resolve returns the name of what a file in dir spells as target.
func resolve(dir, target string) string {
	if filepath.IsAbs(target) {
		dir = ""
	}
	return path.Join(dir, disk.Name(target))
}

func (s settings) get(keys ...string) (value string, in *tomledit.Doc) {
	for _, doc := range s {
		if value := doc.Str(keys...); value != "" {
			return value, doc
		}
	}
	return "", nil
}

// replacements lists the default registry and each source that replaces the one before.
func (s settings) replacements() (sources []string) {
	for source := defaultRegistry; source != "" && !slices.Contains(sources, source); {
		sources = append(sources, source)
		source, _ = s.get("source", source, "replace-with")
	}
	return sources
}

// vendorDir returns the directory that replaces the default registry, or "".
func (s settings) vendorDir(root string) string {
	sources := s.replacements()
	if dir, in := s.get("source", sources[len(sources)-1], "directory"); in != nil {
		return resolve(resolve(root, path.Dir(path.Dir(in.Name))), dir)
	}
	return ""
}

// namesRegistry reports whether a lock's source is one of the user's own registries.
func (s settings) namesRegistry(source string) bool {
	index, isGit := strings.CutPrefix(source, "registry+")
	for _, doc := range s {
		for _, registry := range doc.Find(registriesByIndex, index) {
			if isGit && registry.Key != defaultRegistry && !strings.HasPrefix(registry.Key, registryPrefix) {
				return true
			}
		}
	}
	return false
}

func registryName(uuid string) string { return registryPrefix + strings.ToLower(uuid) }

func isOurRegistry(name string) bool {
	uuid, ok := strings.CutPrefix(name, registryPrefix)
	return ok && patch.IsUUID(uuid)
}

// indexUUID returns the patch whose registry has this index, or "". The form
// is sparse+http(s)://HOST/…/UUID/index/.
func indexUUID(index string) string {
	rest, ok := strings.CutSuffix(strings.TrimSuffix(index, "/"), "/index")
	if uuid := path.Base(rest); ok && isSparse(index) && strings.Contains(rest, "/patch-registry/") && patch.IsUUID(uuid) {
		return uuid
	}
	return ""
}

func isSparse(index string) bool {
	return strings.HasPrefix(index, "sparse+https://") || strings.HasPrefix(index, "sparse+http://")
}

// hostedUUID returns the patch that a lock's source serves, or "". A server
// with addresses of another form is known by its name in the configuration.
func (w *workspace) hostedUUID(source string) string {
	uuid := indexUUID(source)
	for _, registry := range w.config.Find(registriesByIndex, source) {
		if uuid == "" && isSparse(source) && isOurRegistry(registry.Key) {
			uuid = strings.TrimPrefix(registry.Key, registryPrefix)
		}
	}
	return uuid
}

// saveConfig removes a config.toml that held nothing but our lines. The file
// may hold registry tokens.
func saveConfig(d *ecosystems.Draft, config *tomledit.Doc) error {
	if strings.TrimSpace(config.Text) != "" || path.Base(config.Name) != configFile {
		return d.WriteFile(config.Name, []byte(config.Text), txn.InPhase(configPhase), txn.Secret())
	}
	if err := d.Remove(config.Name, txn.InPhase(configPhase), txn.Secret()); err != nil {
		return err
	}
	info, err := d.Lstat(configDir)
	if rest, _ := d.ReadDir(configDir); err != nil || !info.IsDir() || len(rest) > 0 {
		return err
	}
	return d.Remove(configDir, txn.InPhase(txn.Clean))
}
