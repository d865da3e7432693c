//! The local time zone, for `time` and `datetime`.

use crate::library::prelude::*;
use std::sync::LazyLock;
use tz::TimeZone;

static LOCAL: LazyLock<TimeZone> = LazyLock::new(|| {
    let zone = std::env::var("TZ").map_or_else(|_| TimeZone::local(), |name| TimeZone::from_posix_tz(&name));
    zone.unwrap_or_else(|_| TimeZone::from_posix_tz("UTC0").unwrap_or_else(|_| TimeZone::utc()))
});

pub fn register(r: &mut Registry) {
    // Gives the seconds east of UTC, the zone's short name, and whether it is summer time.
    r.method("_local_zone(seconds)", |c| {
        let zone = LOCAL.find_local_time_type(c.int("seconds")?);
        let zone = zone.map_err(|_| error!(Code::ValueOverflow, "this time is too far from the present"))?;
        let offset = i64::from(zone.ut_offset());
        Ok(Value::tuple([Value::from(offset), zone.time_zone_designation().into(), zone.is_dst().into()]))
    });
}
