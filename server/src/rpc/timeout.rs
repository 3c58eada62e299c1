//! The `grpc-timeout` header.

use http::HeaderMap;

use crate::{
    clock::{MICROSECOND, MILLISECOND, Nanos, SECOND},
    failure::{Failure, quotable},
};

pub(super) fn of(headers: &HeaderMap) -> Result<Option<Nanos>, Failure> {
    headers.get("grpc-timeout").map(|value| parse(value.as_bytes())).transpose()
}

fn parse(value: &[u8]) -> Result<Nanos, Failure> {
    let parsed = value.split_last().and_then(|(unit, digits)| {
        let unit = match unit {
            b'H' => 3600 * SECOND,
            b'M' => 60 * SECOND,
            b'S' => SECOND,
            b'm' => MILLISECOND,
            b'u' => MICROSECOND,
            b'n' => 1,
            _ => return None,
        };
        let valid = (1..=8).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
        let count = || digits.iter().fold(0, |count, digit| count * 10 + u64::from(digit - b'0'));
        valid.then(|| count().saturating_mul(unit))
    });
    parsed.ok_or_else(|| {
        Failure::BadInput(format!(
            "grpc-timeout is \"{}\", but must be one to eight digits and one of H, M, S, m, u, n",
            quotable(value)
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_is_read_and_the_largest_value_saturates() {
        let values = ["2H", "2M", "2S", "2m", "2u", "00000002n", "99999999H"];
        let expected =
            [7200 * SECOND, 120 * SECOND, 2 * SECOND, 2_000_000, 2_000, 2, Nanos::MAX].map(Ok);
        assert_eq!(values.map(|value| parse(value.as_bytes())), expected);
    }

    #[test]
    fn anything_else_is_refused() {
        for value in ["", "S", "5", "5s", "+5S", "-5S", "1.5S", " 5S", "123456789n", "5Sé"] {
            assert!(parse(value.as_bytes()).is_err(), "{value}");
        }
    }
}
