package text_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/csrgate/csrgate/internal/text"
)

func TestPrintable(t *testing.T) {
	for _, c := range []struct {
		name, text string
		limit      int
		want       string
	}{
		{"plain text at the limit stays", `é "a"`, 6, `é "a"`},
		{"terminal codes are escaped", "a\x1b[2J\r\n\u009b", 99, `a\x1b[2J\r\n\u009b`},
		{"direction codes are escaped", "a\u202eb", 99, `a\u202eb`},
		{"broken UTF-8 is escaped", "a\xff", 99, `a\ufffd`},
		{"long text is cut", "abcdefghi", 8, "abcde..."},
		{"a cut splits no character", "ééééé", 8, "éé..."},
		{"a cut splits no escape", "abc\x1b\x1b", 8, "abc..."},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := text.Printable(c.text, c.limit); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestEscapedJSONIsPrintableAndMeansTheSame(t *testing.T) {
	const value = "é\x7f\u009b\u202e\U000e0001"
	escaped := text.EscapeJSON([]byte(`"` + value + `"`))
	if want := `"é\u007f\u009b\u202e\udb40\udc01"`; string(escaped) != want {
		t.Errorf("got %q, want %q", escaped, want)
	}
	var decoded string
	if err := json.Unmarshal(escaped, &decoded); err != nil || decoded != value {
		t.Errorf("it decodes to %q, %v", decoded, err)
	}
}

func TestAFileReadsTheSameInEachEncoding(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":                        "aé",
		"UTF-8 with a byte order mark": "\xef\xbb\xbfaé",
		"PowerShell's UTF-16":          "\xff\xfea\x00\xe9\x00",
		"big-endian UTF-16":            "\xfe\xff\x00a\x00\xe9",
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := io.ReadAll(text.Reader(strings.NewReader(saved))); err != nil || string(got) != "aé" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
