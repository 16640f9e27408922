package syntax

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape decodes the inside of a string literal as Spark 4.1 does.
func unescape(body string, quote byte) string {
	if strings.IndexByte(body, '\\') < 0 && strings.IndexByte(body, quote) < 0 {
		return body
	}
	var out strings.Builder
	for i := 0; i < len(body); i++ {
		switch {
		case body[i] == quote:
			out.WriteByte(quote)
			i++
		case body[i] == '\\' && i+1 < len(body):
			decoded, size := escaped(body[i+1:])
			out.WriteString(decoded)
			i += size
		default:
			out.WriteByte(body[i])
		}
	}
	return out.String()
}

// escaped decodes what follows a backslash. An unknown escape loses the backslash.
func escaped(rest string) (decoded string, size int) {
	if r, ok := codePoint(rest, "u", 4, 16); ok {
		if low, ok := codePoint(rest[5:], `\u`, 4, 16); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return string(utf16.DecodeRune(r, low)), 11
		}
		return string(r), 5
	}
	if r, ok := codePoint(rest, "U", 8, 16); ok {
		return string(r), 9
	}
	if r, ok := codePoint(rest, "", 3, 8); ok && r < utf8.RuneSelf {
		return string(r), 3
	}
	if i := strings.IndexByte("0bnrtZ", rest[0]); i >= 0 {
		return "\x00\b\n\r\t\x1a"[i : i+1], 1
	}
	if rest[0] == '%' || rest[0] == '_' {
		// These keep their backslash, for LIKE to read.
		return `\` + rest[:1], 1
	}
	return rest[:1], 1
}

func codePoint(text, prefix string, digits, base int) (rune, bool) {
	text, ok := strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(text[:digits], base, 31)
	return rune(n), err == nil
}

// QuoteString returns the string literal whose value is text.
func QuoteString(text string) string {
	var out strings.Builder
	out.WriteByte('\'')
	for i, r := range text {
		switch {
		case r == '\'' || r == '\\':
			out.WriteByte('\\')
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case r == '{' && i > 0 && text[i-1] == '$':
			// Otherwise reading it back would fill in a parameter.
			out.WriteString(`\{`)
		case r < ' ':
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('\'')
	return out.String()
}
