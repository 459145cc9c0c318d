package correlate

import "testing"

func TestWinsClearly(t *testing.T) {
	for name, c := range map[string]struct {
		votes, rival, asked int
		want                bool
	}{
		"far ahead":                    {395, 250, 395, true},
		"every vote, at a steady pace": {395, 370, 395, true},
		"a lead within chance":         {395, 390, 395, false},
		"two that both fit by chance":  {362, 358, 395, false},
		"a filtered log":               {40, 20, 395, true},
		"too few votes":                {2, 0, 2, false},
	} {
		if got := winsClearly(c.votes, c.rival, c.asked); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
