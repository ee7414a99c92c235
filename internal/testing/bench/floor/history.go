//go:build unix && history

package main

// Go runs a library's initialisers in every program that links it. With this
// tag the floor pays for those of the history's store, as socket-patch must.
import _ "github.com/cockroachdb/pebble"
