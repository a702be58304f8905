// Package domain holds Hooklog's facts and rules as plain values: what an
// event, an endpoint and an attempt are, what is valid, who gets what, and when
// to try again. Nothing here does I/O.
package domain
