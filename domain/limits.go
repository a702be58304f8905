package domain

// Limits past which a request is refused. hooklog.emit repeats those that
// apply to one event.
const (
	DefaultMaxEventBytes = 1 << 20
	MaxDataDepth         = 256
	MaxBatchEvents       = 1000
	MaxBatchBytes        = 32 << 20
	MaxNameBytes         = 255 // types, versions, request ids, idempotency keys, names
	MaxURLBytes          = 4096
	MaxDescriptionBytes  = 4096
	MaxPatterns          = 1000
	MaxHeaders           = 50
	MaxHeaderBytes       = 8192
	MaxEndpointsPerScope = 1000
	MaxSecrets           = 10 // that sign at once
	MaxAdminEmails       = 100
	MaxStreamsPerKey     = 1000 // of one org, on one node
	MaxPageSize          = 1000
	ResponseExcerptBytes = 1024
)
