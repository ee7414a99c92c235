package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	json "github.com/go-json-experiment/json/v1" // decodes large blobs several times faster
	"github.com/tidwall/gjson"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

const (
	maxAttempts = 4
	firstPause  = 150 * time.Millisecond
	// retryWindow is how long after the first attempt another may start.
	retryWindow = 35 * time.Second
	// maxSilence bounds the wait for an answer and for each further byte, so
	// that a slow line can finish a download and a dead one fails early.
	maxSilence  = 20 * time.Second
	maxDuration = 10 * time.Minute

	maxAnswer  = 128 << 20
	maxContent = 64 << 20
	maxArchive = 256 << 20
	maxExcerpt = 4 << 10
)

type request struct {
	url    string
	body   any // sent as JSON with POST, unless nil
	auth   bool
	binary bool
	limit  int64
	// building is set where 408 means that the archive is not ready.
	building bool
	// login is set for a download from a registry.
	login *Login
}

// query decodes a JSON answer that must have the given member: a gateway's
// "{}" does not say that there are no patches.
func (c *Client) query(ctx context.Context, r request, member string, answer any) error {
	r.limit = maxAnswer
	data, err := c.do(ctx, r)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return badAnswer("the answer from %s is not the expected JSON: %w", display(r.url), err)
	}
	if !gjson.GetBytes(data, member).Exists() {
		return badAnswer("the answer from %s has no %q", display(r.url), member)
	}
	return nil
}

func (c *Client) download(ctx context.Context, r request, limit int64) ([]byte, error) {
	r.binary = true
	r.limit = limit
	return c.do(ctx, r)
}

// do returns the body of a 200 answer, retrying failures that may pass.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	if c.cfg.Offline {
		return nil, diag.New(codes.Offline, "%s is needed, but %w", display(r.url), ErrOffline).
			Fix("run without --offline and SOCKET_OFFLINE")
	}
	if origin(r.url) == "" {
		return nil, diag.New(codes.InvalidURL, "%q is not an http or https URL", displayInvalid(r.url)).
			Fix("give the address in full, such as https://patches.example")
	}
	if data, ok := c.memory.recall(r); ok {
		return data, nil
	}
	var last error
	attempt := func() (data []byte, err error) {
		data, last = c.attempt(ctx, r)
		return data, retryPolicy(r, last)
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     firstPause,
		Multiplier:          2,
		RandomizationFactor: 0.5,
		MaxInterval:         retryWindow,
	}
	data, err := backoff.Retry(ctx, attempt,
		backoff.WithBackOff(pauses), backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(retryWindow))
	switch {
	case err == nil:
		if c.cfg.Remember {
			c.memory.keep(r, data)
		}
		return data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, explain(r, last)
}

func (c *Client) attempt(ctx context.Context, r request) ([]byte, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, release := context.WithTimeout(ctx, maxDuration)
	defer release()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.silence, func() { cancel(fmt.Errorf("timed out after %v of silence", c.silence)) })
	defer watchdog.Stop()

	req, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	c.log(c.cfg.Debug, "%s %s", req.Method, display(r.url))
	resp, err := c.send(req, r)
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	defer func() { _ = resp.Body.Close() }()
	body := watched{resp.Body, func() { watchdog.Reset(c.silence) }}
	if resp.StatusCode != http.StatusOK {
		excerpt, _ := io.ReadAll(io.LimitReader(body, maxExcerpt)) // the status says enough without it
		if r.login != nil {
			excerpt = nil // a registry may echo the credentials, in any encoding
		}
		return nil, &statusError{resp.StatusCode, c.scrub(string(excerpt)), retryAfter(resp.Header)}
	}
	if resp.ContentLength > r.limit {
		return nil, errTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, min(resp.ContentLength, 8<<20)+bytes.MinRead+1))
	if _, err := data.ReadFrom(io.LimitReader(body, r.limit+1)); err != nil {
		return nil, fmt.Errorf("the answer was cut short: %w", c.transportError(ctx, err))
	}
	if int64(data.Len()) > r.limit {
		return nil, errTooLarge
	}
	return data.Bytes(), nil
}

func (c *Client) build(ctx context.Context, r request) (*http.Request, error) {
	header := http.Header{"User-Agent": {"SocketPatchCLI/" + c.cfg.Version}, "Accept": {"application/json"}}
	if r.binary {
		header.Set("Accept", "application/octet-stream")
		// Otherwise a .tgz labelled as gzip-encoded would arrive unpacked.
		header.Set("Accept-Encoding", "identity")
	}
	if r.auth {
		header.Set("Authorization", "Bearer "+c.cfg.Token)
	}
	method, body := http.MethodGet, []byte(nil)
	if r.body != nil {
		var err error
		body, err = json.Marshal(r.body)
		if err != nil {
			return nil, err
		}
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	req, err := http.NewRequestWithContext(ctx, method, r.url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	req.Header = header
	return req, nil
}

// watched reports each read to a watchdog.
type watched struct {
	io.Reader
	alive func()
}

func (w watched) Read(p []byte) (int, error) {
	w.alive()
	return w.Reader.Read(p)
}
