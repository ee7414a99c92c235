// Package bench times whole commands beside the reference client's. It has
// only benchmarks; docs/performance.md says how to run them.
package bench
