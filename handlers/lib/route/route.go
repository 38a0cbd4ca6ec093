// Package route is what Tare knows of a route: one model, reached through one
// provider. The bridge gives it to the features as a request's [handlers.Route].
//
// A [Memory] finds out which savings a route refuses, and remembers them.
// [CountsCalls] tells from a history that it must not fold.
package route
