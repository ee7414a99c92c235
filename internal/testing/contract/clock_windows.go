package contract

import "time"

// processorTime goes by the clock, since Windows counts a process's time too coarsely.
func processorTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
