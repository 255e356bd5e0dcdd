package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04Z07:00", text)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}

func TestSlots(t *testing.T) {
	const york = "America/New_York"
	for name, c := range map[string]struct {
		when api.When
		// The first time is when the schedule is made, and the others are its slots.
		times string
	}{
		"weekdays":        {api.When{Cron: " 0  9 * * MON-fri\r\n", TimeZone: "Asia/Kolkata"}, "2027-01-08 09:00+05:30, 2027-01-11 09:00+05:30, 2027-01-12 09:00+05:30"},
		"Sunday as 7":     {api.When{Cron: "0 9 * * 6-7", TimeZone: "UTC"}, "2027-01-04 00:00Z, 2027-01-09 09:00Z, 2027-01-10 09:00Z, 2027-01-16 09:00Z"},
		"only 7":          {api.When{Cron: "0 9 * * 7", TimeZone: "UTC"}, "2027-01-04 00:00Z, 2027-01-10 09:00Z, 2027-01-17 09:00Z"},
		"leap day":        {api.When{Cron: "0 0 29 2 *", TimeZone: york}, "2027-01-04 00:00Z, 2028-02-29 00:00-05:00, 2032-02-29 00:00-05:00"},
		"a skipped time":  {api.When{Cron: "0,30 2 * * *", TimeZone: york}, "2027-03-13 12:00Z, 2027-03-14 03:00-04:00, 2027-03-15 02:00-04:00"},
		"a repeated time": {api.When{Cron: "30 1 * * *", TimeZone: york}, "2027-11-06 12:00Z, 2027-11-07 01:30-04:00, 2027-11-08 01:30-05:00"},
		"made in between": {api.When{Cron: "30 1 * * *", TimeZone: york}, "2027-11-07 01:10-05:00, 2027-11-08 01:30-05:00"},
		"hourly, spring":  {api.When{Cron: "30 * * * *", TimeZone: york}, "2027-03-14 01:00-05:00, 2027-03-14 01:30-05:00, 2027-03-14 03:30-04:00"},
		"hourly, autumn":  {api.When{Cron: "30 * * * *", TimeZone: york}, "2027-11-07 01:00-04:00, 2027-11-07 01:30-04:00, 2027-11-07 01:30-05:00, 2027-11-07 02:30-05:00"},
		"no midnight":     {api.When{Cron: "@daily", TimeZone: "America/Sao_Paulo"}, "2018-11-03 12:00Z, 2018-11-04 01:00-02:00, 2018-11-05 00:00-02:00"},
		"interval":        {api.When{Every: "1d", TimeZone: york}, "2027-03-13 12:00Z, 2027-03-14 12:00Z, 2027-03-15 12:00Z"},
		"delay":           {api.When{At: "90m"}, "2027-01-04 12:00Z, 2027-01-04 13:30Z"},
		"time of day":     {api.When{At: "9:05", TimeZone: york}, "2027-01-04 10:00-05:00, 2027-01-05 09:05-05:00"},
		"date":            {api.When{At: "2027-07-01 09:00", TimeZone: york}, "2027-01-04 12:00Z, 2027-07-01 09:00-04:00"},
		"RFC 3339":        {api.When{At: "2027-07-01T09:00:00.250+02:00", TimeZone: york}, "2027-01-04 12:00Z, 2027-07-01 07:00Z"},
	} {
		times := strings.Split(c.times, ", ")
		last := at(times[0])
		next, err := parseWhen(c.when, last)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, want := range times[1:] {
			if last = next(last); !last.Equal(at(want)) {
				t.Errorf("%s: got %v, want %s", name, last, want)
			}
		}
		if c.when.At != "" && !next(last).IsZero() {
			t.Errorf("%s comes twice", name)
		}
	}
}

func TestADailyTimeComesOnceOnEveryDay(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Chatham"} {
		zone, _ := time.LoadLocation(name)
		for _, cron := range []string{"0 0 * * *", "45 1 * * *", "15 2 * * *", "0 3 * * *", "30 23 * * *"} {
			last := time.Date(2039, 12, 31, 23, 59, 0, 0, zone)
			next, err := parseWhen(api.When{Cron: cron, TimeZone: name}, last)
			if err != nil {
				t.Fatal(err)
			}
			for want := 1; want <= 366; want++ {
				if last = next(last); last.In(zone).YearDay() != want {
					t.Fatalf("%s in %s: slot %d is %v", cron, name, want, last.In(zone))
				}
			}
		}
	}
}

func TestWrongSchedulesAreRefused(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		when api.When
		want string
	}{
		{api.When{}, "exactly one"},
		{api.When{Every: "1h", Webhook: true}, "exactly one"},
		{api.When{Cron: "* * * *"}, "not a cron expression"},
		{api.When{Cron: "61 * * * *"}, "not a cron expression"},
		{api.When{Cron: ", * * * *"}, "not a cron expression"},
		{api.When{Cron: " "}, "not a cron expression"},
		{api.When{Cron: "@every 1s"}, "not a cron expression"},
		{api.When{Cron: "TZ=UTC"}, "time zone by itself"},
		{api.When{Cron: "0 0 30 2 *"}, "names no day"},
		{api.When{Cron: "@daily", TimeZone: "Mars/Olympus"}, "no time zone"},
		{api.When{Every: "0s"}, "from 1s"},
		{api.When{Every: "-1d"}, "from 1s"},
		{api.When{Every: "99999999d"}, "from 1s"},
		{api.When{Every: "5"}, "from 1s"},
		{api.When{At: "01/02/2030"}, "not a time"},
		{api.When{At: "2020-01-01 09:00"}, "has passed"},
	} {
		_, err := w.Add(request(c.when))
		refused(t, err, 400, c.want)
	}
	long := request(api.When{Every: "1h"})
	long.Text = strings.Repeat("x", api.MaxSchedulePromptBytes+1)
	_, err := w.Add(long)
	refused(t, err, 400, "64 KiB")
	equal(t, "schedules", len(w.List("")), 0)
}
