// Package shipping tests, with real JavaScript package managers, what lies
// between a patched project and a running one: private registries, the recipes
// for containers and deploys, and native mode.
package shipping
