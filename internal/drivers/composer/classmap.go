package composer

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
	"github.com/socketpatch/socket-patch/internal/drivers/composer/internal/config"
	"github.com/socketpatch/socket-patch/internal/text/jsonedit"
	"github.com/socketpatch/socket-patch/internal/text/splice"
	"github.com/socketpatch/socket-patch/txn"
)

// Touched changes nothing. It warns if a PHP file has come or gone where only
// the class map finds classes.
func (eco) Touched(
	d *ecosystems.Draft, c ecosystems.Copy, names []string, _ ...txn.Option,
) (ecosystems.Sidecar, error) {
	comesOrGoes := func(name string) bool {
		_, before := d.Project.Disk.Stat(path.Join(c.Dir, name))
		_, after := d.Stat(path.Join(c.Dir, name))
		return path.Ext(name) == ".php" && (before == nil) != (after == nil)
	}
	if !slices.ContainsFunc(names, comesOrGoes) || !needsClassMap(d.Project.Disk, c) {
		return ecosystems.Sidecar{}, nil
	}
	advice := diag.New(codes.ComposerClassMapStale, "%s has gained or lost a PHP file since the class map was made",
		c.Package).Fix("run `composer dump-autoload`, with the options of your install")
	return ecosystems.Sidecar{Advice: advice}, nil
}

func needsClassMap(fsys ecosystems.FS, c ecosystems.Copy) bool {
	// A file that cannot be read shows no class map.
	manifest, _ := jsonedit.Read(fsys, path.Join(c.Dir, config.Manifest))
	loader, _ := splice.Read(fsys, path.Join(c.Home, "composer/autoload_real.php"))
	return jsonedit.Get(manifest, "autoload", "classmap").Exists() ||
		strings.Contains(loader, "setClassMapAuthoritative(true)")
}
