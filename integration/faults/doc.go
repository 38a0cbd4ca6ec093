// Package faults tests, in the real hosts, that a failing binary costs savings
// and never a turn. The loader's own tests play far more faults against a
// stand-in host.
package faults
