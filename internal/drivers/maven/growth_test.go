package maven

import (
	"testing"

	"github.com/socketpatch/socket-patch/internal/testing/contract"
)

func BenchmarkPins(b *testing.B) {
	b.Run("pom", func(b *testing.B) {
		format := pomFormat{graphPath: testGraph}
		contract.Growth(b, contract.Fixture{Format: format, Generate: generatePoms, Publish: publish}, examine)
	})
	b.Run("gradle", func(b *testing.B) {
		fixture := contract.Fixture{Format: gradleFormat{}, Generate: generateGradle, Publish: publish}
		contract.Growth(b, fixture, examine)
	})
}
