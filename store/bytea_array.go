package store

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// byteaArrayCodec is pgx's own, but makes room for a whole array at once. Left to
// grow by quarters, the buffer copies a batch of payloads five times over.
type byteaArrayCodec struct{ pgtype.Codec }

func presizeByteaArrays(types *pgtype.Map) {
	own, _ := types.TypeForOID(pgtype.ByteaArrayOID)
	types.RegisterType(&pgtype.Type{Name: own.Name, OID: own.OID, Codec: byteaArrayCodec{own.Codec}})
}

func (c byteaArrayCodec) PlanEncode(types *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.([][]byte); ok {
		return presized{c.Codec.PlanEncode(types, oid, format, pgtype.FlatArray[[]byte]{})}
	}
	return c.Codec.PlanEncode(types, oid, format, value)
}

type presized struct{ pgtype.EncodePlan }

func (p presized) Encode(value any, buffer []byte) ([]byte, error) {
	const header, elementHeader = 20, 4
	elements, size := value.([][]byte), header
	for _, element := range elements {
		size += elementHeader + len(element)
	}
	return p.EncodePlan.Encode(pgtype.FlatArray[[]byte](elements), slices.Grow(buffer, size))
}
