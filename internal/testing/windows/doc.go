// Package windows tests the Windows build as a process. It needs no other
// program, so `make wine` can run it too.
package windows
