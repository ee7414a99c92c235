// Package e2e tests the built binary with real package managers, one file per
// topic. Each test begins with testkit.Slow, so -short skips them all.
package e2e
