// Package sidebar tests the panel and /tare in the hosts' real terminal interfaces.
package sidebar
