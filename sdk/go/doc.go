// Package hooklog is for both ends of a webhook. Receivers check requests with
// a [Verifier]. Publishers call [Emit] in their own transactions, or use a [Client].
//
// It imports only the standard library and the server's signature code.
package hooklog
