package javatime

import (
	"strings"
	"time"
)

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 86_400 * microsPerSecond
	// maxYear keeps the arithmetic within 64 bits of microseconds.
	maxYear = 290_000
)

// fieldLetters has a letter for each field that text can give. X is the offset.
const fieldLetters = "GyMdDEaHkKhmsSX"

// fields are the values read so far, in the order of fieldLetters.
type fields struct {
	values  [len(fieldLetters)]int
	present [len(fieldLetters)]bool
	zone    *time.Location
}

// set reports false if the field already has another value.
func (f *fields) set(letter byte, value int) bool {
	if letter == 'L' {
		letter = 'M'
	}
	i := strings.IndexByte(fieldLetters, letter)
	agrees := !f.present[i] || f.values[i] == value
	f.values[i], f.present[i] = value, true
	return agrees
}

func (f *fields) forget(letter byte) {
	if i := strings.IndexByte(fieldLetters, letter); i >= 0 {
		f.present[i] = false
	}
}

func (f *fields) has(letter byte) bool { return f.present[strings.IndexByte(fieldLetters, letter)] }

func (f *fields) get(letter byte, otherwise int) int {
	if i := strings.IndexByte(fieldLetters, letter); f.present[i] {
		return f.values[i]
	}
	return otherwise
}

func (f *fields) within(letter byte, least, most int) bool {
	value := f.get(letter, least)
	return value >= least && value <= most
}

func (f *fields) location() *time.Location {
	if f.zone == nil && f.has('X') {
		return time.FixedZone("", f.get('X', 0))
	}
	return f.zone
}

// resolve returns the local time in microseconds, if the fields are in range and agree.
func (f *fields) resolve(era bool) (int64, bool) {
	date, validDate := f.date(era)
	hour, validHour := f.hour()
	seconds := date.Unix() + int64(hour*3600+f.get('m', 0)*60+f.get('s', 0))
	return seconds*microsPerSecond + int64(f.get('S', 0)/1000),
		validDate && validHour && f.within('m', 0, 59) && f.within('s', 0, 59) && f.within('X', -maxOffset, maxOffset)
}

func (f *fields) date(era bool) (time.Time, bool) {
	year := f.get('y', 1970)
	if !f.within('y', -maxYear, maxYear) || era && year < 1 || !f.within('M', 1, 12) || !f.within('d', 1, 31) || !f.within('D', 1, 366) {
		return time.Time{}, false
	}
	switch {
	case era && !f.has('G'):
		// Java leaves a year of no era unresolved.
		year = 1970
	case f.has('y') && f.get('G', 1) == 0:
		year = 1 - year
	}
	month, day := f.get('M', 1), f.get('d', 1)
	if f.has('D') {
		month, day = 1, f.get('D', 1)
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	y, m, d := date.Date()
	return date, y == year && f.get('M', int(m)) == int(m) && f.get('d', d) == d && f.get('E', int(date.Weekday())) == int(date.Weekday())
}

func (f *fields) hour() (int, bool) {
	valid := f.within('k', 1, 24) && f.within('h', 1, 12) && f.within('K', 0, 11) &&
		(!f.has('k') || f.set('H', f.get('k', 0)%24)) &&
		(!f.has('h') || f.set('K', f.get('h', 0)%12)) &&
		(!f.has('a') || !f.has('K') || f.set('H', f.get('a', 0)*12+f.get('K', 0)))
	hour := f.get('H', f.get('K', f.get('a', 0)*12))
	if f.has('H') && f.has('m') && f.has('s') && f.has('S') {
		// Java checks the leftover fields only against a complete time.
		valid = valid && f.set('a', hour/12) && f.set('K', hour%12)
	}
	return hour, valid && f.within('H', 0, 23)
}
