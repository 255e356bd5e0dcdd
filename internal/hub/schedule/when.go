package schedule

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/drover-dev/drover/api"
)

const day = 24 * time.Hour

// timetable returns the first slot after a time, or the zero time if there is none.
type timetable func(after time.Time) time.Time

func invalid(format string, args ...any) error {
	return api.Errorf(http.StatusBadRequest, format, args...)
}

// parseWhen works out the slots of a schedule that was made at a time.
func parseWhen(when api.When, made time.Time) (timetable, error) {
	given := 0
	for _, has := range []bool{when.Cron != "", when.Every != "", when.At != "", when.Webhook} {
		if has {
			given++
		}
	}
	if given != 1 {
		return nil, invalid("a schedule needs exactly one of cron, every, at and webhook")
	}
	zone := time.Local
	if when.TimeZone != "" {
		var err error
		if zone, err = time.LoadLocation(when.TimeZone); err != nil {
			return nil, invalid("the hub's machine knows no time zone %.60q; give a name such as Europe/Berlin or UTC, or install its tzdata package", when.TimeZone)
		}
	}
	switch {
	case when.Cron != "":
		return parseCron(when.Cron, zone)
	case when.Every != "":
		every, err := parseDuration("every", when.Every)
		start := made.Truncate(time.Second)
		return func(after time.Time) time.Time {
			since := (after.Sub(start)%every + every) % every // also before the start, once the clock has been set back
			return after.Add(every - since).UTC()
		}, err
	case when.At != "":
		at, err := parseTime(when.At, made, zone)
		return func(after time.Time) time.Time {
			if at.After(after) {
				return at.UTC()
			}
			return time.Time{}
		}, err
	}
	return func(time.Time) time.Time { return time.Time{} }, nil
}

func parseDuration(name, text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 15)
		d = time.Duration(days) * day
	}
	if err != nil || d < time.Second || d > 3660*day {
		return 0, invalid("%s must be a time from 1s to ten years, such as 30m, 1h30m or 7d, unlike %.40q", name, text)
	}
	return d, nil
}

// parseTime reads a time as people write one. One without a date is the next such time.
func parseTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if delay, err := parseDuration("at", text); err == nil {
		return now.Add(delay).Truncate(time.Second), nil
	}
	dated := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.Parse(layout+"Z07:00", dated); err == nil {
			return at.Truncate(time.Second), nil
		}
		if wall, err := time.Parse(layout, dated); err == nil {
			return instant(wall.Truncate(time.Second), zone), nil
		}
	}
	if wall, err := time.Parse("15:04", text); err == nil {
		daily, err := parseCron(wall.Format("4 15 * * *"), zone)
		if err != nil {
			return time.Time{}, err
		}
		return daily(now), nil
	}
	return time.Time{}, invalid("%.40q is not a time; write 09:00, 2030-01-31 09:00, 2030-01-31T09:00:00+01:00, or a delay such as 2h", text)
}

// Cron takes 7 for Sunday as well as 0, and the parser does not.
var (
	upToSeven = regexp.MustCompile(`\b([0-6])-7(,|$)`)
	seven     = regexp.MustCompile(`(^|,)7(,|$)`)
)

func parseCron(text string, zone *time.Location) (timetable, error) {
	const example = `give minute, hour, day, month and weekday, as in "0 9 * * mon-fri"`
	if strings.Contains(text, "=") {
		return nil, invalid("the cron expression %.200q holds a setting; give the time zone by itself", text)
	}
	fields := strings.Fields(text)
	if len(fields) == 5 {
		fields[4] = seven.ReplaceAllString(upToSeven.ReplaceAllString(fields[4], "$1-6,0$2"), "${1}0$2")
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, invalid("%.200q is not a cron expression (%.200v); %s", text, err, example)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	// The parser takes a field of nothing but commas, and would then search without end.
	if !ok || spec.Minute == 0 || spec.Hour == 0 || spec.Dom == 0 || spec.Month == 0 || spec.Dow == 0 {
		return nil, invalid("%.200q is not a cron expression; %s", text, example)
	}
	// What runs in every hour does so in an hour that the clock repeats, too.
	if allDay := uint64(1<<24 - 1); spec.Hour&allDay == allDay {
		spec.Location = zone
		return func(after time.Time) time.Time { return spec.Next(after).UTC() }, nil
	}
	// A time of day comes once a day, though the clock may skip or repeat it. So count on the clock's face.
	spec.Location = time.UTC
	return func(after time.Time) time.Time {
		for wall := spec.Next(after.Add(offset(after, zone))); !wall.IsZero(); wall = spec.Next(wall) {
			if at := instant(wall, zone); at.After(after) {
				return at.UTC()
			}
		}
		return time.Time{}
	}, nil
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// instant returns the first moment at which a zone's clocks show what wall shows in UTC, or jump over it.
func instant(wall time.Time, zone *time.Location) time.Time {
	before, after := offset(wall.Add(-day), zone), offset(wall.Add(day), zone)
	for _, guess := range []time.Duration{before, after} {
		if at := wall.Add(-guess); offset(at, zone) == guess {
			return at
		}
	}
	jump, _ := wall.Add(-before).In(zone).ZoneBounds()
	return jump
}
