// Package skills tests skills on demand in the real hosts.
package skills
