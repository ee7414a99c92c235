package driver

import "github.com/socketpatch/socket-patch/ecosystems"

// A Resolver stands in for the lockfile of a build tool that has none.
//
// Asking such a tool runs the project's code, so only the commands that look
// for patches do. The core shows the answer to the driver as a file, through
// ReadFile, and stores it while the project has patches of the ecosystem. The
// other commands go by the stored one, which must show when it is out of date.
type Resolver struct {
	// Path is where the answer is stored.
	Path string
	// Resolve returns nil if the project does not use the tool, or the stored answer still holds.
	Resolve func(p ecosystems.Project, tool Runner) ([]byte, error)
}

// A Runner starts build tools in the project's root, with no time limit.
type Runner struct {
	// Run returns both output streams, even if the tool fails.
	Run func(program string, args ...string) (string, error)
	// Offline is set if the tool must not use the network.
	Offline bool
}
