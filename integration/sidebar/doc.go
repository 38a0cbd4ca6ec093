// Package sidebar tests the panel, /tare and the update notice in the hosts'
// real terminal interfaces.
package sidebar
