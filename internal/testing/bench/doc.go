// Package bench times whole commands beside the reference client's and beside a
// floor. docs/performance.md says how to run its benchmarks.
package bench
