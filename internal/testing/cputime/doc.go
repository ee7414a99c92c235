// Package cputime is a clock for benchmarks that other load on the machine changes little.
package cputime
