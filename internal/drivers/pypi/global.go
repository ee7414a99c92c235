package pypi

import (
	"cmp"
	"strings"
)

// interpreterSites asks the Python on PATH where it imports from. -I keeps it
// from loading any file of the project.
func (f *finder) interpreterSites() (dirs []string) {
	const query = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(10))"
	for _, program := range []string{"python3", "python", "py"} {
		if out, err := f.Ask(program, "-I", "-c", query); err == nil {
			for line := range strings.Lines(out) {
				dirs = append(dirs, absolute(f.Project, strings.TrimSpace(line)))
			}
			break
		}
	}
	return dirs
}

// wellKnownSites lists those of the system, Homebrew, pyenv, conda and uv.
func (f *finder) wellKnownSites() (dirs []string) {
	data := cmp.Or(f.Getenv("XDG_DATA_HOME"), "~/.local/share")
	for _, place := range [][2]string{
		{"/usr", "."}, {"/usr/local", "."}, {"/opt/homebrew", "."}, {"~/.local", "."},
		{"/Library/Frameworks/Python.framework/Versions", "*"}, {"~/Library/Python", "*"},
		{cmp.Or(f.Getenv("PYENV_ROOT"), "~/.pyenv"), "versions/*"},
		{"~/", "*conda3"}, {"~/", "miniforge3"}, {"/opt/conda", "."},
		{cmp.Or(f.Getenv("UV_TOOL_DIR"), data+"/uv/tools"), "*"},
		{cmp.Or(f.Getenv("UV_PYTHON_INSTALL_DIR"), data+"/uv/python"), "*"},
	} {
		for _, layout := range []string{"/lib*/python*/*-packages", "/Lib/site-packages"} {
			dirs = append(dirs, expand(f.Disk, absolute(f.Project, f.expandHome(place[0])), place[1]+layout)...)
		}
	}
	return dirs
}
