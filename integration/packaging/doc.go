// Package packaging tests each way of installing Tare, in a fresh home outside
// the checkout, up to the slimmed request that a real host then sends.
package packaging
