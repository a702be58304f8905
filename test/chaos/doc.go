// Package chaos runs real nodes under a seeded schedule of faults, and then holds
// what receivers and stream readers got against what publishers were told. It
// shares no code with the service, and knows it only through its API and emit.
package chaos
