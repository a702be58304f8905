package harness

// script hands out its steps in turn, and then the last one for ever.
type script[T any] struct{ steps []T }

func (s *script[T]) next() T {
	step := s.steps[0]
	if len(s.steps) > 1 {
		s.steps = s.steps[1:]
	}
	return step
}
