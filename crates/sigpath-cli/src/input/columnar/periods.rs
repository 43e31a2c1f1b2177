//! pandas's periods, which are stored as counts from the one that holds the start of 1970.

use anyhow::{Context, Result};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, Field, TimeUnit};
use jiff::civil::Date;
use serde_json::Value;

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

/// The length of a period, and where period 0 starts.
#[derive(Clone, Copy)]
pub(super) enum Frequency {
    Months { length: i64, start: i64 },
    Microseconds { length: i64, start: i64 },
    BusinessDays,
    Nanoseconds,
}

impl Frequency {
    /// That of a column of periods.
    pub(super) fn of(field: &Field) -> Result<Option<Self>> {
        if field.extension_type_name() != Some("pandas.period") {
            return Ok(None);
        }
        let details: Value = serde_json::from_str(field.extension_type_metadata().unwrap_or("{}"))?;
        let name = details["freq"].as_str().unwrap_or_default();
        let unknown =
            || format!("{:?} has periods of the unknown frequency {name:?}", field.name());
        Self::parse(name).with_context(unknown).map(Some)
    }

    /// Takes names such as `2M` and `Q-NOV`. A multiple does not change the count, and what follows
    /// the dash is the last month of the year or day of the week.
    fn parse(name: &str) -> Option<Self> {
        let name = name.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let (unit, last) = name.split_once('-').unwrap_or((name, ""));
        let among =
            |names: &[&str]| names.iter().position(|&name| name == last).map(|at| at as i64);
        let fixed = |length| Self::Microseconds { length, start: 0 };
        Some(match unit {
            "Y" | "A" => Self::Months { length: 12, start: among(&MONTHS)? - 11 },
            "Q" => Self::Months { length: 3, start: among(&MONTHS)? - 11 },
            "M" => Self::Months { length: 1, start: 0 },
            "W" => Self::Microseconds { length: 7 * DAY, start: (among(&WEEKDAYS)? - 10) * DAY },
            "B" => Self::BusinessDays,
            "D" => fixed(DAY),
            "h" | "H" => fixed(3600 * SECOND),
            "min" | "T" => fixed(60 * SECOND),
            "s" | "S" => fixed(SECOND),
            "ms" | "L" => fixed(1000),
            "us" | "U" => fixed(1),
            "ns" | "N" => Self::Nanoseconds,
            _ => return None,
        })
    }

    pub(super) fn data_type(self) -> DataType {
        let is_fine = matches!(self, Self::Nanoseconds);
        DataType::Timestamp(
            if is_fine { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
            None,
        )
    }

    /// The first moment of each period.
    pub(super) fn starts(self, counts: &ArrayRef) -> Result<ArrayRef> {
        let counts = counts.as_primitive_opt::<Int64Type>().context("the periods are damaged")?;
        let starts = counts.try_unary::<_, Int64Type, _>(|count| {
            self.start(count).with_context(|| format!("period {count} is too far from 1970"))
        })?;
        Ok(arrow_cast::cast(&starts, &self.data_type())?)
    }

    fn start(self, count: i64) -> Option<i64> {
        match self {
            Self::Months { length, start } => {
                let months = count.checked_mul(length)?.checked_add(start)?;
                let epoch = Date::constant(1970, 1, 1);
                let first = epoch.checked_add(jiff::Span::new().try_months(months).ok()?).ok()?;
                first.duration_since(epoch).as_micros().try_into().ok()
            }
            Self::Microseconds { length, start } => count.checked_mul(length)?.checked_add(start),
            Self::BusinessDays => {
                // 1970 began on a Thursday, three days after a Monday.
                let weekends = count.checked_add(3)?.div_euclid(5);
                count.checked_add(2 * weekends)?.checked_mul(DAY)
            }
            Self::Nanoseconds => Some(count),
        }
    }
}
