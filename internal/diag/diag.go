// Package diag is the one shape of errors and warnings: a code for scripts,
// and a cause and a remedy for people.
package diag

import (
	"errors"
	"fmt"
)

// An Error is a failure or a warning. Only the command line prints it.
type Error struct {
	Code   string
	Msg    string
	Remedy string
	cause  error
}

// New formats the cause as fmt.Errorf does, %w included.
func New(code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Msg: cause.Error(), cause: cause}
}

// Fix adds the remedy, an imperative with no capital or full stop.
func (e *Error) Fix(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	if e.Remedy == "" {
		return e.Msg
	}
	return e.Msg + "; " + e.Remedy
}

func (e *Error) Unwrap() error { return e.cause }

// Code returns the code that err carries, or fallback.
func Code(err error, fallback string) string {
	if e, ok := errors.AsType[*Error](err); ok && e.Code != "" {
		return e.Code
	}
	return fallback
}

// Cause returns what went wrong, without the remedy.
func Cause(err error) string {
	if problem, ok := errors.AsType[*Error](err); ok {
		return problem.Msg
	}
	return err.Error()
}

// Bare returns err without its remedy, to be wrapped in an error that has another.
func Bare(err error) error { return &Error{Msg: Cause(err), cause: err} }
