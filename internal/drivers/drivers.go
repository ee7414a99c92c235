// Package drivers lists the ecosystems that are built in.
package drivers

import (
	"github.com/socketpatch/socket-patch/internal/driver"
	"github.com/socketpatch/socket-patch/internal/drivers/cargo"
	"github.com/socketpatch/socket-patch/internal/drivers/composer"
	"github.com/socketpatch/socket-patch/internal/drivers/gem"
	"github.com/socketpatch/socket-patch/internal/drivers/golang"
	"github.com/socketpatch/socket-patch/internal/drivers/jsr"
	"github.com/socketpatch/socket-patch/internal/drivers/maven"
	"github.com/socketpatch/socket-patch/internal/drivers/npm"
	"github.com/socketpatch/socket-patch/internal/drivers/nuget"
	"github.com/socketpatch/socket-patch/internal/drivers/pypi"
)

// All returns every driver.
func All() driver.Set {
	return driver.Set{
		npm.Driver(),
		pypi.Driver(),
		golang.Driver(),
		cargo.Driver(),
		maven.Driver(),
		nuget.Driver(),
		composer.Driver(),
		jsr.Driver(),
		gem.Driver(),
	}
}
