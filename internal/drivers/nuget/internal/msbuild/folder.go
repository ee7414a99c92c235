package msbuild

import (
	"path"
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/internal/drivers/nuget/internal/xmlfile"
	"github.com/socketpatch/socket-patch/internal/text/xmledit"
)

// PropsName is the file of which MSBuild imports the nearest one into every project.
const PropsName = "Directory.Build.props"

// Folders holds the project's own package folders.
//
// NuGet looks into its package folder before any source, by id and version alone. In the shared one, the published
// package would shadow a pin, or the patched one would reach other projects. Each of ours is named after the text of
// the configuration file, so a change of pins starts an empty one.
const Folders = ".socket/cache/nuget"

const label = "socket-patch"

func isOurs(e *xmledit.Element) bool { return e.Attr("Label") == label }

// A Props is one Directory.Build.props.
type Props struct{ *xmlfile.File }

// PropsInUse returns the root's, and each that hides it from a project.
func (t *Tree) PropsInUse() []string {
	names := []string{PropsName}
	for _, project := range t.All(ProjectPatterns()...) {
		if name := t.Nearest(path.Dir(project), PropsName); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// OpenProps begins the file if it does not exist.
func (t *Tree) OpenProps(name string) (Props, error) {
	f, err := xmlfile.ReadOrBegin(t.fsys, name, rootElement)
	return Props{f}, err
}

// root names the build's root to MSBuild.
func (p Props) root() string {
	return "$(MSBuildThisFileDirectory)" + strings.Repeat("../", strings.Count(p.Path, "/"))
}

func (p Props) folder(config string) string {
	return p.root() + Folders +
		"/$([MSBuild]::StableStringHash($([System.IO.File]::ReadAllText('" + p.root() + config + "'))))"
}

// HasFolder reports whether the file names the package folder after the root's configuration file.
func (p Props) HasFolder(config string) bool {
	return slices.ContainsFunc(p.Root.Children, func(e *xmledit.Element) bool {
		property := e.Get("RestorePackagesPath")
		return isOurs(e) && property.Value() == p.folder(config) && isCertain(property)
	})
}

// AddFolder makes HasFolder true.
func (p Props) AddFolder(config string) error {
	if p.HasFolder(config) {
		return nil
	}
	if err := p.RemoveEach(isFolderSetting); err != nil {
		return err
	}
	var lines []string
	if !p.Exists { // a new file hides any that lies above the root
		const above = "$([MSBuild]::GetPathOfFileAbove('" + PropsName + "', '$(MSBuildThisFileDirectory)..'))"
		lines = []string{`<Import Label="` + label + `" Project="` + above + `" Condition="` + above + ` != ''" />`}
	}
	// The restore writes the ignore file, so that it lasts as long as the folders do, on any branch.
	ignore := p.root() + Folders + "/.gitignore"
	write := `<WriteLinesToFile File="` + ignore + `" Lines="%2A" Condition="!Exists('` + ignore + `')"`
	return p.Append(nil, append(lines,
		`<PropertyGroup Label="`+label+`">`,
		"\t<RestorePackagesPath>"+p.folder(config)+"</RestorePackagesPath>",
		"</PropertyGroup>",
		`<Target Label="`+label+`" Name="SocketPatchIgnorePackages" BeforeTargets="CollectPackageReferences">`,
		"\t"+write+` ContinueOnError="true" />`,
		"</Target>")...)
}

func isFolderSetting(e *xmledit.Element) bool { return isOurs(e) && e.Name != "Import" }

// RemoveFolder takes back AddFolder. The import stays in a file that the user has added to, which still hides another.
func (p Props) RemoveFolder() error {
	if err := p.RemoveEach(isFolderSetting); err != nil || len(p.Root.Children) > 1 {
		return err
	}
	return p.RemoveEach(isOurs)
}
