package javatime

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A host may have no zone database.

	"github.com/millrace-data/millrace/internal/diag"
)

// shortIDs are the three-letter ids that Java keeps for old programs.
const shortIDs = " ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo" +
	" AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns" +
	" CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris EST=-05:00 HST=-10:00" +
	" IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia MST=-07:00 NET=Asia/Yerevan" +
	" NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles" +
	" SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh"

var (
	zones    sync.Map
	offsetID = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(UTC|GMT|UT)?([+-])(?:(\d\d?)(?::(\d)|:([0-5]\d)(?::([0-5]\d))?)?|(\d\d)([0-5]\d)([0-5]\d)?)$`)
	})
	regionID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`) })
)

// Zone finds a time zone by any id that Spark takes: a region, an offset, or one of Java's short ids.
func Zone(id string) (*time.Location, error) {
	if known, ok := zones.Load(id); ok {
		return known.(*time.Location), nil
	}
	zone := loadZone(id)
	if zone == nil {
		return nil, diag.Errorf(diag.Span{}, "INVALID_TIMEZONE", "there is no time zone %q", id).
			WithHint("write a region such as Europe/Paris, or an offset such as +01:00")
	}
	zones.Store(id, zone)
	return zone, nil
}

func loadZone(id string) *time.Location {
	if _, after, ok := strings.Cut(shortIDs, " "+id+"="); ok && len(id) == 3 {
		id, _, _ = strings.Cut(after, " ")
	}
	if match := offsetID().FindStringSubmatch(id); match != nil {
		number := func(digits string) int {
			n, _ := strconv.Atoi(match[2] + digits)
			return n
		}
		return offsetZone(match[1], number(match[3]+match[7])*3600+number(match[4]+match[5]+match[8])*60+number(match[6]+match[9]))
	}
	switch {
	case id == "Z" || id == "UT":
		return time.FixedZone(id, 0)
	case id == "Local" || !regionID().MatchString(id):
		return nil
	}
	zone, err := time.LoadLocation(id)
	if err != nil {
		return nil
	}
	return zone
}

func offsetZone(prefix string, seconds int) *time.Location {
	switch {
	case max(seconds, -seconds) > maxOffset:
		return nil
	case seconds == 0 && prefix != "":
		return time.FixedZone(prefix, 0)
	default:
		return time.FixedZone(prefix+isoOffset.format(seconds), seconds)
	}
}

// Local returns what the clocks of a zone show at an instant. Both are in microseconds since the epoch.
func Local(instant int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return instant + int64(seconds)*microsPerSecond
}

// Instant undoes Local. As in Java, a local time that a change of offset
// skips or repeats takes the offset from before the change.
func Instant(local int64, zone *time.Location) int64 {
	offsetAt := func(instant int64) int64 { return Local(instant, zone) - instant }
	before, after := offsetAt(local-microsPerDay), offsetAt(local+microsPerDay)
	if before != after && offsetAt(local-before) != before && offsetAt(local-after) == after {
		return local - after
	}
	return local - before
}
