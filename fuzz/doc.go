// Package fuzz holds the properties that crash and fail every step of a
// transaction, and judge what is left against a model.
//
// They run a few seeded cases by default. The -soak flag multiplies the number
// of cases and draws new ones each time.
package fuzz
