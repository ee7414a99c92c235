package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/socketpatch/socket-patch/internal/diag"
	"github.com/socketpatch/socket-patch/internal/diag/codes"
)

// These are for errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrOffline   = errors.New("the network is switched off")
	ErrForbidden = errors.New("forbidden")
	ErrIntegrity = errors.New("does not match its digest")
	ErrPending   = errors.New("is still being built")
)

var errTooLarge = errors.New("too large")

// A statusError is an answer other than 200.
type statusError struct {
	status int
	body   string
	wait   time.Duration // from Retry-After
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", e.status, http.StatusText(e.status)))
	if body := strings.TrimSpace(e.body); body != "" {
		text += fmt.Sprintf(": %.200q", body)
	}
	return text
}

func (e *statusError) Is(target error) bool {
	switch e.status {
	case http.StatusNotFound, http.StatusGone:
		return target == ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		return target == ErrForbidden
	}
	return false
}

// unconfigured is how a proxy says that it has no batch route.
func (e *statusError) unconfigured() bool {
	return e.status == http.StatusServiceUnavailable && strings.Contains(e.body, "Patch API is not configured")
}

func (e *statusError) mayPass(r request) bool {
	if e.status == http.StatusRequestTimeout {
		return !r.building
	}
	return e.status == http.StatusTooManyRequests ||
		e.status >= 500 && e.status != http.StatusNotImplemented && !e.unconfigured()
}

func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

// retryPolicy translates an attempt's error for package backoff.
func retryPolicy(r request, err error) error {
	answer, answered := errors.AsType[*statusError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, misconfigured := errors.AsType[*diag.Error](err)
	switch {
	case answered && !answer.mayPass(r), untrusted, misconfigured,
		errors.Is(err, errTooLarge), errors.Is(err, errBadRedirect):
		return backoff.Permanent(err)
	case answered && answer.wait > 0:
		return &backoff.RetryAfterError{Duration: answer.wait}
	}
	return err
}

// transportError drops the URL that net/http adds, which may hold credentials.
func (c *Client) transportError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if text := c.scrub(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// explain gives a request's last failure a code and a remedy.
func explain(r request, err error) error {
	where := display(r.url)
	if e, ok := errors.AsType[*diag.Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*statusError](err); ok {
		return explainStatus(r, e)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return diag.New(codes.TLSError, "%s: %w", where, err).
			Fix("if your network has its own certificate authority, name its PEM file in SSL_CERT_FILE")
	}
	if errors.Is(err, errTooLarge) {
		return badAnswer("the answer from %s is over the limit of %d MiB", where, r.limit>>20)
	}
	return diag.New(codes.NetworkError, "%s: %w", where, err).
		Fix("check the address, the connection and HTTPS_PROXY, then try again")
}

func explainStatus(r request, e *statusError) error {
	code := codes.APIError
	remedy := "try again later"
	switch {
	case e.status == http.StatusRequestTimeout && r.building:
		return diag.New(codes.PendingBuild, "%s %w", display(r.url), ErrPending).Fix("try again in a minute")
	case e.Is(ErrForbidden) && r.login != nil:
		return diag.New(codes.RegistryRefused, "%s answered %w", display(r.url), e).Fix("%s", r.login.remedy(r.url))
	case e.Is(ErrNotFound):
		code = codes.NotFound
		remedy = "check the address, or scan again for a current patch"
	case e.status == http.StatusUnauthorized && r.auth:
		code = codes.Unauthorized
		remedy = "check SOCKET_API_TOKEN"
	case e.Is(ErrForbidden):
		code = codes.Forbidden
		remedy = wayIn(r)
	case e.status == http.StatusTooManyRequests:
		code = codes.RateLimited
	}
	if e.wait > 0 {
		remedy = fmt.Sprintf("try again in %v", e.wait.Round(time.Second))
	}
	return diag.New(code, "%s answered %w", display(r.url), e).Fix("%s", remedy)
}

// wayIn says how to get what a request was refused.
func wayIn(r request) string {
	switch {
	case r.auth:
		return "check --org, and that its plan includes this patch"
	case r.limit == maxArchive:
		return "check that the archive can be downloaded without credentials"
	}
	return "set SOCKET_API_TOKEN to a token that has access"
}

func badAnswer(format string, args ...any) error {
	return diag.New(codes.BadResponse, format, args...).
		Fix("check that the address is a patch service and that no proxy rewrites its answers")
}

func corrupt(what string) error {
	return diag.New(codes.IntegrityMismatch, "%s %w", what, ErrIntegrity).
		Fix("try again, and tell whoever runs the patch service if it persists")
}

// about puts what was being done before an error, and keeps code and remedy.
func about(err error, format string, args ...any) error {
	e, ok := errors.AsType[*diag.Error](err)
	if !ok {
		return err
	}
	return diag.New(e.Code, "%s: %w", fmt.Sprintf(format, args...), e.Unwrap()).Fix("%s", e.Remedy)
}

var secretParts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(//)[^/]*@|\?.*`) })

// display drops the parts of a URL that hold credentials.
func display(address string) string { return secretParts().ReplaceAllString(address, "$1") }

// displayInvalid is for text that is no URL, in which a password may hold a slash.
func displayInvalid(address string) string {
	return display(address[strings.LastIndex(address, "@")+1:])
}
