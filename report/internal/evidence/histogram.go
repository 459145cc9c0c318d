package evidence

import (
	"math"
	"math/bits"
	"time"
)

// Each power of two has 2^subBucketBits buckets, so a bucket's middle is within
// 1/64 (1.6%) of any value in it.
const subBucketBits = 5

// A Histogram summarises any number of durations in a few kilobytes. The zero value is empty.
type Histogram struct {
	Count      int64
	Total, Max time.Duration
	buckets    []int64
}

// Add records a duration. A negative one counts as zero.
func (h *Histogram) Add(d time.Duration) {
	d = max(d, 0)
	shift := max(bits.Len64(uint64(d))-subBucketBits-1, 0)
	i := shift<<subBucketBits + int(d>>shift)
	if i >= len(h.buckets) {
		h.buckets = append(h.buckets, make([]int64, i+1-len(h.buckets))...)
	}
	h.buckets[i]++
	h.Count++
	h.Total += d
	h.Max = max(h.Max, d)
}

// Quantile returns the smallest duration that the share q of all do not exceed.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := max(int64(math.Ceil(q*float64(h.Count))), 1)
	if rank >= h.Count {
		return h.Max
	}
	for i, n := range h.buckets {
		if rank -= n; rank <= 0 {
			return h.middle(i)
		}
	}
	return h.Max
}

// Below counts the durations under a limit. Those within 1.6% of it may fall on either side.
func (h *Histogram) Below(limit time.Duration) (count int64) {
	for i, n := range h.buckets {
		if h.middle(i) < limit {
			count += n
		}
	}
	return count
}

func (h *Histogram) middle(bucket int) time.Duration {
	shift := max(bucket>>subBucketBits-1, 0)
	return min(time.Duration(bucket-shift<<subBucketBits)<<shift+1<<shift/2, h.Max)
}
