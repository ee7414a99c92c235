package pep

import (
	"slices"
	"strings"
)

// Tags say where a wheel installs, in the terms that markers have too.
type Tags struct {
	// System is a value of sys_platform, and "" for any.
	System string
	// Machines are values of platform_machine. None means any.
	Machines []string
	// Musl is set for a Linux wheel that needs that C library. No marker tells.
	Musl bool
	// Implementation is a value of implementation_name, and "" for any.
	Implementation string
	// Python is a version such as 3.11, and "" for any. OrLater is set for the stable ABI.
	Python  string
	OrLater bool
	// FreeThreaded is set for a CPython without the global lock. No marker tells.
	FreeThreaded bool
}

// TagWords returns the words of a wheel's tags, from its file name or from the
// artifact_id of a purl, which has dashes for dots. It is empty for an sdist.
func TagWords(name string) []string {
	tags, isID := strings.CutSuffix(name, "-whl")
	if !isID {
		parts := strings.Split(strings.TrimSuffix(Filename(name), ".whl"), "-")
		if !IsWheel(name) || len(parts) < 5 {
			return nil
		}
		tags = strings.Join(parts[len(parts)-3:], "-")
	}
	return strings.FieldsFunc(strings.ToLower(tags), func(r rune) bool { return r == '-' || r == '.' })
}

// ReadTags interprets the result of TagWords.
func ReadTags(words []string) (t Tags) {
	for _, word := range words {
		t.readPython(word)
		t.readPlatform(word)
	}
	slices.Sort(t.Machines)
	t.Machines = slices.Compact(t.Machines)
	return t
}

func (t *Tags) readPython(word string) {
	t.OrLater = t.OrLater || word == "abi3"
	for prefix, name := range map[string]string{"cp3": "cpython", "pp3": "pypy", "graalpy3": "graalpy"} {
		if minor, ok := strings.CutPrefix(word, prefix); ok {
			t.FreeThreaded = t.FreeThreaded || strings.HasSuffix(minor, "t")
			if t.Python == "" && minor != "" && strings.Trim(minor, digits) == "" {
				t.Implementation = name
				t.Python = "3." + minor
			}
		}
	}
}

func (t *Tags) readPlatform(word string) {
	family, rest, _ := strings.Cut(word, "_")
	machine := strings.TrimLeft(rest, digits+"_")
	switch {
	case family == "win32":
		t.System = "win32"
		t.Machines = append(t.Machines, "x86")
	case family == "win":
		t.System = "win32"
		t.Machines = append(t.Machines, strings.ToUpper(machine))
	case family == "macosx" && (strings.HasPrefix(machine, "universal") || machine == "intel"):
		t.System = "darwin"
		t.Machines = append(t.Machines, "x86_64")
		if machine == "universal2" {
			t.Machines = append(t.Machines, "arm64")
		}
	case family == "macosx":
		t.System = "darwin"
		t.Machines = append(t.Machines, machine)
	case strings.Contains(family, "linux"):
		t.System = "linux"
		t.Musl = family == "musllinux"
		t.Machines = append(t.Machines, machine)
	case slices.Contains([]string{"ios", "android", "freebsd", "pyodide", "emscripten"}, family):
		t.System = family
	}
}

// Overlaps reports whether markers would let two wheels install on one machine.
func (t Tags) Overlaps(other Tags) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	machine := len(t.Machines) == 0 || len(other.Machines) == 0 ||
		slices.ContainsFunc(t.Machines, func(m string) bool { return slices.Contains(other.Machines, m) })
	python := agree(t.Python, other.Python) ||
		t.OrLater && Allows(">="+t.Python, other.Python) || other.OrLater && Allows(">="+other.Python, t.Python)
	return machine && python && agree(t.System, other.System) && agree(t.Implementation, other.Implementation)
}

// Markers returns the marker for where the wheel installs, and its opposite,
// since markers have no "not". Both are empty for a wheel that installs anywhere.
func (t Tags) Markers() (where, elsewhere string) {
	var all, none []string
	add := func(variable, is, isNot string, values ...string) {
		var either, neither []string
		for _, value := range values {
			if value != "" {
				either = append(either, variable+" "+is+" '"+value+"'")
				neither = append(neither, variable+" "+isNot+" '"+value+"'")
			}
		}
		if len(either) > 0 {
			all = append(all, group(either, " or "))
			none = append(none, group(neither, " and "))
		}
	}
	add("sys_platform", "==", "!=", t.System)
	add("platform_machine", "==", "!=", t.Machines...)
	add("implementation_name", "==", "!=", t.Implementation)
	if t.OrLater {
		add("python_version", ">=", "<", t.Python)
	} else {
		add("python_version", "==", "!=", t.Python)
	}
	return strings.Join(all, " and "), group(none, " or ")
}

func group(terms []string, conjunction string) string {
	if len(terms) < 2 {
		return strings.Join(terms, "")
	}
	return "(" + strings.Join(terms, conjunction) + ")"
}
