//! The ways in which text spells a date-time.

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

const EPOCH: Date = Date::constant(1970, 1, 1);
const ISO: &str = "%Y-%m-%d";
const COMPACT: &str = "%Y%m%d";

/// Each may be followed by a time of day and an offset.
const DATES: [&str; 15] = [
    ISO,
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%m-%d-%Y",
    "%d-%m-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%Y-%m",
];
/// The formats with day and month in either order, which only a day above 12 tells apart.
const DAY_OR_MONTH_FIRST: [&str; 4] = ["%m/%d/%Y", "%d/%m/%Y", "%m-%d-%Y", "%d-%m-%Y"];
const CLOCKS: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H.%M.%S"];
const OFFSETS: [&str; 3] = ["%:z", "%z", "%:::z"];

/// A moment in nanoseconds from 1970, and whether its offset from UTC was given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Moment {
    pub nanoseconds: i128,
    pub has_offset: bool,
}

#[derive(Clone)]
pub(crate) enum Spelling {
    /// One of [`DATES`].
    Known(&'static str),
    /// The user's `strftime` format.
    Given(String),
    /// A time of day with no date, or the hours and minutes since some start.
    Clock,
}

impl Spelling {
    pub(crate) fn known() -> Vec<Self> {
        DATES.map(Self::Known).into_iter().chain([Self::Clock]).collect()
    }

    /// The parts of a user's format for a column of dates, and for one of times of day.
    pub(crate) fn split(format: Option<&str>) -> (Option<&str>, Self) {
        let hour = |format: &str| {
            ["%H", "%I", "%k", "%l", "%T", "%R"].iter().filter_map(|hour| format.find(hour)).min()
        };
        let Some((date, clock)) = format.and_then(|format| format.split_at_checked(hour(format)?))
        else {
            return (format, Self::Clock);
        };
        let date = date.trim_end_matches([' ', 'T', ',']);
        ((!date.is_empty()).then_some(date), Self::Given(clock.into()))
    }

    /// Its format, if it has day and month in an order that the cells had to show.
    pub(crate) fn day_order(&self) -> Option<&'static str> {
        let Self::Known(format) = self else { return None };
        DAY_OR_MONTH_FIRST.contains(format).then_some(format)
    }

    /// Whether text that this cannot read has a year of two digits in the place of `%Y`.
    pub(crate) fn fits_short_year(&self, text: &str) -> bool {
        Self::Given(self.format().replace("%F", "%Y-%m-%d").replace("%Y", "%y"))
            .parse(text)
            .is_some()
    }

    /// The spelling of a date as one number, if this could be one.
    pub(crate) fn compact(text: &str) -> Option<Self> {
        let spelling = Self::Known(COMPACT);
        (text.len() == 8 && ("1900".."2100").contains(&text) && spelling.parse(text).is_some())
            .then_some(spelling)
    }

    /// Whether it takes the whole column to tell this from a number, or the day from the month.
    pub(crate) fn depends_on_others(&self) -> bool {
        matches!(self, Self::Known(COMPACT)) || self.day_order().is_some()
    }

    pub(crate) fn format(&self) -> &str {
        match self {
            Self::Known(format) => format,
            Self::Given(format) => format,
            Self::Clock => "%H:%M:%S",
        }
    }

    pub(crate) fn parse(&self, text: &str) -> Option<Moment> {
        if let Self::Clock = self {
            let of_day = parse_clock(text).map(|(time, offset)| moment(EPOCH, time, offset));
            return of_day.or_else(|| parse_elapsed(text));
        }
        if self.format() == ISO
            && let Ok(pieces) = Pieces::parse(text)
        {
            let (time, offset) = (pieces.time().unwrap_or_default(), pieces.to_numeric_offset());
            // A zone's name alone would need its rules.
            return (offset.is_some() || pieces.time_zone_annotation().is_none())
                .then(|| moment(pieces.date(), time, offset));
        }
        // Python's `%z` takes a colon too.
        let with_colon = |_| BrokenDownTime::parse_prefix(self.format().replace("%z", "%:z"), text);
        let (mut fields, used) =
            BrokenDownTime::parse_prefix(self.format(), text).or_else(with_colon).ok()?;
        if let Some(timestamp) = fields.timestamp() {
            let moment = Moment { nanoseconds: timestamp.as_nanosecond(), has_offset: true };
            return (used == text.len()).then_some(moment);
        }
        let date = first_day(&mut fields)?;
        // `%Y` would read 99 as a year of the first century, and 991231 as the first of March 9912.
        let is_short = |part: &str| {
            self.format().contains(part) && !text.contains(&date.strftime(part).to_string())
        };
        let lacks_century = || is_short("%Y") || is_short("%F");
        if (date.year() < 1000 && lacks_century()) || is_short(COMPACT) {
            return None;
        }
        // So a format for the date alone serves whatever follows it.
        let (time, offset) = match text.get(used..)? {
            "" => (fields.to_time().ok()?, fields.offset()),
            rest if fields.hour().is_none() => {
                parse_clock(rest.trim_start_matches([' ', 'T', ',']))?
            }
            _ => return None,
        };
        Some(moment(date, time, offset))
    }
}

/// The start of the day, week, month or year that the fields name.
fn first_day(fields: &mut BrokenDownTime) -> Option<Date> {
    if fields.iso_week_year().is_none() {
        fields.set_year(fields.year().or(Some(1970))).ok()?;
    }
    if fields.sunday_based_week().is_some() {
        fields.set_weekday(fields.weekday().or(Some(Weekday::Sunday)));
    } else if fields.iso_week().or(fields.monday_based_week()).is_some() {
        fields.set_weekday(fields.weekday().or(Some(Weekday::Monday)));
    } else if fields.day_of_year().is_none() {
        fields.set_month(fields.month().or(Some(1))).ok()?;
        fields.set_day(fields.day().or(Some(1))).ok()?;
    }
    fields.to_date().ok()
}

fn parse_clock(text: &str) -> Option<(Time, Option<Offset>)> {
    CLOCKS.iter().find_map(|clock| {
        let (fields, used) = BrokenDownTime::parse_prefix(clock, text).ok()?;
        let offset = match text.get(used..)?.trim_start() {
            "" => None,
            "Z" | "UTC" | "GMT" => Some(Offset::UTC),
            rest => {
                OFFSETS.iter().find_map(|format| BrokenDownTime::parse(format, rest).ok())?.offset()
            }
        };
        Some((fields.to_time().ok()?, offset))
    })
}

/// Reads any number of hours, as in `25:30`, `-0:05` and `100:00:00.5`.
fn parse_elapsed(text: &str) -> Option<Moment> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (hours, rest) = text.split_once(':')?;
    let (within_hour, None) = parse_clock(&format!("00:{rest}"))? else { return None };
    let hours = i128::from(hours.parse::<u32>().ok()?) * 3_600_000_000_000;
    let nanoseconds = sign * (hours + moment(EPOCH, within_hour, None).nanoseconds);
    Some(Moment { nanoseconds, has_offset: false })
}

fn moment(date: Date, time: Time, offset: Option<Offset>) -> Moment {
    let local = date.to_datetime(time).duration_since(EPOCH.into());
    let ahead = offset.map_or(0, |offset| i128::from(offset.seconds()) * 1_000_000_000);
    Moment { nanoseconds: local.as_nanos() - ahead, has_offset: offset.is_some() }
}
