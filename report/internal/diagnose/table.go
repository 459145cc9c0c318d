package diagnose

import (
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A table holds a value for each goroutine of one process, at a fraction of a map's cost. The zero value is empty.
type table[T any] struct{ values []T }

// of returns the zero value for a goroutine that has none, or is nil.
func (t *table[T]) of(g *goroutine) (value T) {
	if g != nil && int(g.Number) < len(t.values) {
		return t.values[g.Number]
	}
	return value
}

func (t *table[T]) empty() bool { return len(t.values) == 0 }

func (t *table[T]) set(g *goroutine, value T) {
	if g.Number == 0 {
		return
	}
	if n := int(g.Number) + 1; n > len(t.values) {
		t.values = append(t.values, make([]T, max(n-len(t.values), len(t.values)))...)
	}
	t.values[g.Number] = value
}

// memoise remembers a function's result for each stack, of which many goroutines share a few.
func memoise[T any](f func(*evidence.Stack) T) func(*evidence.Stack) T {
	results := map[*evidence.Stack]T{}
	return func(stack *evidence.Stack) T {
		result, known := results[stack]
		if !known {
			result = f(stack)
			results[stack] = result
		}
		return result
	}
}

// sortStable is quick for a list that is in order already, as waiters without ages are.
func sortStable[T any](list []T, compare func(a, b T) int) {
	if !slices.IsSortedFunc(list, compare) {
		slices.SortStableFunc(list, compare)
	}
}
