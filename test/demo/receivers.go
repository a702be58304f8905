package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// newReceivers stands in for customers' servers, each with its own habits.
func newReceivers() http.Handler {
	receivers := http.NewServeMux()
	add := func(path string, usual time.Duration, failures float64, status int, complaint string) {
		receivers.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Duration(float64(usual) * (0.5 + rand.ExpFloat64()/2)))
			if rand.Float64() < failures {
				http.Error(w, complaint, status)
				return
			}
			fmt.Fprint(w, `{"received":true}`)
		})
	}
	add("/billing", 30*time.Millisecond, 0, 0, "")
	add("/warehouse", 700*time.Millisecond, 0.1, http.StatusServiceUnavailable, "upstream is busy, try again")
	add("/analytics", 60*time.Millisecond, 0.08, http.StatusBadRequest, `{"error":"currency is not supported"}`)
	add("/crm", 90*time.Millisecond, 1, http.StatusInternalServerError, `{"error":"column \"plan_id\" does not exist"}`)
	add("/legacy", 10*time.Millisecond, 1, http.StatusGone, "this integration has been retired")
	return receivers
}
