package server

import "runtime"

// ballastBytes is about what the heap may grow by between collections, on top of doubling.
const ballastBytes = 16 << 20

// holdBallast makes the garbage collector run less often while the heap is small, which is where a decision's garbage
// costs most. Nothing touches the ballast, so it is never resident. A higher GOGC would do the same for a small heap,
// but multiply a large one.
func holdBallast() (release func()) {
	ballast := make([]byte, ballastBytes)
	return func() { runtime.KeepAlive(ballast) }
}
