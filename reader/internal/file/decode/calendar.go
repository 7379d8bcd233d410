package decode

import "time"

// FirstGregorianDay is 15 October 1582. Before it, Java's hybrid calendar is the Julian one.
const FirstGregorianDay = -141427

// Counted from 1 March of the year 0, leap days fall at the ends of years, and the calendars differ
// only in where years start.
const julianStart, gregorianStart = -719470, -719468

// FloorDiv divides by a positive number, and rounds down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

func julianYear(year int64) int64 { return julianStart + 365*year + FloorDiv(year, 4) }

// GregorianDay returns the day that has, in the proleptic Gregorian calendar, the year, month and day that
// another has in the hybrid one.
func GregorianDay(day int64) int64 {
	if day >= FirstGregorianDay {
		return day
	}
	year := FloorDiv(4*(day-julianStart)+3, 1461)
	return gregorianStart + 365*year + FloorDiv(year, 4) - FloorDiv(year, 100) + FloorDiv(year, 400) + day - julianYear(year)
}

// HybridDay goes the other way.
func HybridDay(day int64) int64 {
	const secondsPerDay = 24 * 60 * 60
	if day >= FirstGregorianDay {
		return day
	}
	date := time.Unix(day*secondsPerDay, 0).UTC()
	year := date.Year()
	if date.Month() < time.March {
		year--
	}
	return julianYear(int64(year)) + day - time.Date(year, time.March, 1, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay
}
