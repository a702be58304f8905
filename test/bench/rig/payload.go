package rig

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strconv"
)

// Payloads are compact JSON objects with at least one member, published in turn.
type Payloads [][]byte

// serialMember opens every published object, so that the receiver finds it without parsing JSON.
const serialMember = `{"bench_serial":`

// kibPayloads are invoices of 1 KiB. They have many members, since one long string would make
// checking the JSON unrealistically cheap, and random ids, so that they do not compress to nothing.
var kibPayloads = func() Payloads {
	const size, lines = 1024, 8
	payloads := make(Payloads, 256)
	for i := range payloads {
		invoice := fmt.Appendf(nil, `{"id":"in_%s","object":"invoice","paid":true,"lines":[`, rand.Text())
		for line := range lines {
			invoice = fmt.Appendf(invoice, `{"id":"il_%s","amount":%d,"currency":"usd","quantity":%d,"proration":false},`,
				rand.Text(), 1000+i*line, line+1)
		}
		invoice = append(bytes.TrimSuffix(invoice, []byte(",")), `],"memo":"`...)
		for len(invoice) < size {
			invoice = append(invoice, rand.Text()...)
		}
		payloads[i] = append(invoice[:size-len(`"}`)], `"}`...)
	}
	return payloads
}()

// appendStamped appends the payload whose turn it is, with the serial number as its first member.
func (p Payloads) appendStamped(buffer []byte, serial int) []byte {
	buffer = strconv.AppendInt(append(buffer, serialMember...), int64(serial), 10)
	return append(append(buffer, ','), p[serial%len(p)][1:]...)
}

// serialOf finds the serial number in a webhook's body, or returns -1.
func serialOf(body []byte) int {
	_, rest, _ := bytes.Cut(body, []byte(serialMember))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	return parseNumber(digits)
}
