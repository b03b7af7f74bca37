// Package must shortens the set-up of tests.
package must

import "testing"

// Get returns the value of a call that can fail only through a mistake in the test. It panics on an error.
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Succeed is Get for a call that is itself under test: an error fails only that test.
func Succeed[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}
