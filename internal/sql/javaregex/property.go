package javaregex

import (
	"strings"
	"unicode"
)

var (
	asciiDigits  = between('0', '9')
	asciiLetters = union(between('a', 'z'), between('A', 'Z'))
	asciiSpaces  = oneOf(" \t\n\v\f\r")
	asciiWord    = union(asciiLetters, asciiDigits, oneOf("_"))
	horizontal   = union(oneOf(" \t\u00a0\u1680\u180e\u202f\u205f\u3000"), between(0x2000, 0x200a))
	vertical     = oneOf(LineBreaks + "\v\f")
)

var posixClasses = map[string]set{
	"Lower": between('a', 'z'), "Upper": between('A', 'Z'), "Alpha": asciiLetters, "Digit": asciiDigits,
	"Alnum": union(asciiLetters, asciiDigits), "Punct": between('!', '~').without(union(asciiLetters, asciiDigits)),
	"Graph": between('!', '~'), "Print": between(' ', '~'), "Blank": oneOf(" \t"), "Space": asciiSpaces,
	"Cntrl": union(between(0, 0x1f), oneOf("\x7f")), "XDigit": oneOf("0123456789abcdefABCDEF"),
	"ASCII": between(0, unicode.MaxASCII),
}

// blocks are the few that patterns name in practice, as after "In", in upper case and without separators.
var blocks = map[string]set{
	"BASICLATIN": between(0, 0x7f), "LATIN1SUPPLEMENT": between(0x80, 0xff), "COMBININGDIACRITICALMARKS": between(0x300, 0x36f),
	"GREEK": between(0x370, 0x3ff), "CYRILLIC": between(0x400, 0x4ff), "HEBREW": between(0x590, 0x5ff), "ARABIC": between(0x600, 0x6ff),
	"HIRAGANA": between(0x3040, 0x309f), "KATAKANA": between(0x30a0, 0x30ff), "CJKUNIFIEDIDEOGRAPHS": between(0x4e00, 0x9fff),
}

type tables = []*unicode.RangeTable

var (
	alphabetic = tables{unicode.L, unicode.Nl, unicode.Other_Alphabetic}
	lowercase  = tables{unicode.Ll, unicode.Other_Lowercase}
	uppercase  = tables{unicode.Lu, unicode.Other_Uppercase}
)

// binaryProperties are named as after "Is", in upper case and without separators.
var binaryProperties = map[string]tables{
	"ALPHABETIC": alphabetic, "ALPHA": alphabetic, "LETTER": {unicode.L}, "DIGIT": {unicode.Nd},
	"ALNUM":     {unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Nd},
	"WORD":      {unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Nd, unicode.M, unicode.Pc, unicode.Join_Control},
	"LOWERCASE": lowercase, "LOWER": lowercase, "UPPERCASE": uppercase, "UPPER": uppercase,
	"PUNCTUATION": {unicode.P}, "PUNCT": {unicode.P}, "CONTROL": {unicode.Cc}, "CNTRL": {unicode.Cc},
	"WHITESPACE": {unicode.White_Space}, "SPACE": {unicode.White_Space}, "IDEOGRAPHIC": {unicode.Ideographic},
}

// shorthand returns the class that a backslash and a small letter name.
func (f flags) shorthand(letter rune) (set, bool) {
	wide := func(ascii set, property string) set {
		if f.unicodeClasses {
			return inTables(binaryProperties[property]...)
		}
		return ascii
	}
	switch letter {
	case 'd':
		return wide(asciiDigits, "DIGIT"), true
	case 's':
		return wide(asciiSpaces, "SPACE"), true
	case 'w':
		return wide(asciiWord, "WORD"), true
	case 'h':
		return horizontal, true
	case 'v':
		return vertical, true
	default:
		return nil, false
	}
}

// property returns the class of \p{name}, or nil if it is not known here.
func (f flags) property(name string) set {
	if key, value, found := strings.Cut(name, "="); found {
		switch strings.ToLower(key) {
		case "sc", "script":
			return script(value)
		case "blk", "block":
			return blocks[looseName(value)]
		case "gc", "general_category":
			return f.category(value)
		}
	}
	if block, found := strings.CutPrefix(name, "In"); found {
		return blocks[looseName(block)]
	}
	if name, found := strings.CutPrefix(name, "Is"); found {
		return union(f.binaryProperty(name), f.category(name), script(name))
	}
	switch class := posixClasses[name]; {
	case class == nil:
		return f.category(name)
	case f.unicodeClasses && name != "ASCII":
		return f.binaryProperty(name)
	case f.ignoreCase:
		return class.inAnyCase(false)
	default:
		return class
	}
}

func (f flags) binaryProperty(name string) set {
	name = looseName(name)
	class := inTables(binaryProperties[name]...)
	if class != nil && f.ignoreCase && (strings.HasPrefix(name, "LOWER") || strings.HasPrefix(name, "UPPER")) {
		return union(inTables(lowercase...), inTables(uppercase...), inTables(unicode.Lt))
	}
	return class
}

func (f flags) category(name string) set {
	if f.ignoreCase && (name == "Lu" || name == "Ll" || name == "Lt") {
		name = "LC"
	}
	if table := unicode.Categories[name]; table != nil {
		return inTables(table)
	}
	return nil
}

func script(name string) set {
	for known, table := range unicode.Scripts {
		if strings.EqualFold(known, name) {
			return inTables(table)
		}
	}
	return nil
}

func looseName(name string) string {
	return strings.ToUpper(strings.NewReplacer("_", "", "-", "", " ", "").Replace(name))
}
