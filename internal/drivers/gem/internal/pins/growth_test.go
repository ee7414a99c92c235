package pins_test

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/drivers/gem"
	"github.com/socketpatch/socket-patch/internal/drivers/gem/internal/pins"
	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func BenchmarkPins(b *testing.B) { contract.Growth(b, pins.Fixture(), gem.Driver().Examine) }
