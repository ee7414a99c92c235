package api

import "time"

// SetSilence shortens the timeout.
func (c *Client) SetSilence(d time.Duration) { c.silence = d }
