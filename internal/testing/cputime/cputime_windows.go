package cputime

import "time"

// Used goes by the wall clock, since Windows counts a process's time too coarsely.
func Used() time.Duration { return time.Duration(time.Now().UnixNano()) }
