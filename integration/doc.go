// Package integration holds the tests that span the whole tree. Its folders hold
// the harness (host, model), the demo, and the tests of each area in real hosts.
package integration
