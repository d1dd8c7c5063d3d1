package kubelet

import "testing"

func TestAmountsResolveAsTheKubeletsDo(t *testing.T) {
	const capacity = 40 << 30
	// 10% is 64 bytes over a tenth, because the kubelet keeps it in a float32.
	for text, want := range map[string]int64{"100Mi": 100 << 20, "1G": 1e9, "1.5Gi": 3 << 29, "500": 500, "10%": 4<<30 + 64, "50%": 20 << 30} {
		if amount, err := ParseAmount(text); err != nil || amount.Of(capacity) != want {
			t.Errorf("%s: got %d, %v; want %d", text, amount.Of(capacity), err, want)
		}
	}
	for _, text := range []string{"", "-1", "101%", "NaN%", "10MB", "ten%", "1e999999999"} {
		if amount, err := ParseAmount(text); err == nil {
			t.Errorf("%q was read as %+v", text, amount)
		}
	}
}

func FuzzParseAmount(f *testing.F) {
	for _, seed := range []string{"100Mi", "7.5%", "9e18", "8Ei"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if amount, err := ParseAmount(text); err == nil && amount.Of(1<<40) < 0 {
			t.Errorf("%q is negative", text)
		}
	})
}
