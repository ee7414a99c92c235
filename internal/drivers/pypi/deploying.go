package pypi

import (
	"slices"
	"strings"

	"github.com/socketpatch/socket-patch/ecosystems"
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/driver/dockerfile"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/hook"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/locks"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi/internal/requirements"
)

// deploying warns of a Dockerfile that installs from the lock alone. A hosted
// pin needs nothing else, and agent mode needs its patches only with a hook.
func deploying(p ecosystems.Project, mode driver.Mode) []*ecosystems.Problem {
	hooked := hook.Named(p.Disk)
	if mode == driver.Hosted || mode == driver.Agent && !hooked {
		return nil
	}
	return dockerfile.LeavesBehind(p.Disk, dockerNeed())
}

func dockerNeed() dockerfile.Need {
	manifests := slices.Concat(projectLocks(), requirements.Patterns(), []string{"requirements", locks.Pyproject})
	return dockerfile.Need{Installs: installs, Manifests: manifests, Dir: ".socket"}
}

// installs reports whether a command installs from a lock or a requirements file.
func installs(words []string) bool {
	if len(words) > 2 && strings.HasPrefix(words[0], "python") && words[1] == "-m" {
		words = words[2:]
	}
	has := func(verbs ...string) bool {
		return slices.ContainsFunc(words[1:], func(word string) bool { return slices.Contains(verbs, word) })
	}
	fromFile := slices.ContainsFunc(words, func(word string) bool {
		return strings.HasPrefix(word, "-r") || strings.HasPrefix(word, "--requirement")
	})
	switch strings.TrimRight(words[0], "0123456789.") {
	case "pip":
		return has("install", "wheel", "download") && fromFile
	case "uv":
		return has("sync") || has("install") && fromFile
	case "poetry", "pdm", "pipenv":
		return has("install", "sync")
	case "pip-sync":
		return true
	}
	return false
}
