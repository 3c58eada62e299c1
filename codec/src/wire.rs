//! Walks the fields of a protobuf message in place. Decoding with prost would allocate for every
//! element, with no limit on their number.

use std::ops::Range;

/// A field's value, as far as its wire type tells.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    /// An integer, a boolean or an enum.
    Varint(u64),
    /// Where the field's bytes lie in the buffer.
    Bytes(Range<usize>),
    /// Four bytes or eight.
    Fixed,
    /// The start or the end of a proto2 group.
    Group,
}

/// Where a field starts that cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it is not valid protobuf at byte {0}")]
pub struct Malformed(pub usize);

/// The numbers and values of a message's fields. It ends after an error.
pub struct Fields<'a> {
    buffer: &'a [u8],
    position: usize,
}

impl<'a> Fields<'a> {
    /// The fields in `range` of `buffer`.
    #[inline]
    pub fn new(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self { buffer: &buffer[..range.end], position: range.start }
    }

    /// Where the next field starts.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// Adds the following `bytes` fields of this `number` to `spans`, and stops before any other
    /// field. Returns whether it stopped because `spans` has reached the length `until`.
    pub fn take_run(&mut self, number: u32, spans: &mut Vec<Range<u32>>, until: usize) -> bool {
        // A copy stays in registers.
        let mut ahead = Self { ..*self };
        let mut position = self.position;
        while spans.len() < until
            && let Some((found, Value::Bytes(span))) = ahead.field()
            && found == number
        {
            spans.push(span.start as u32..span.end as u32);
            position = span.end;
        }
        self.position = position;
        spans.len() >= until
    }

    #[inline(always)]
    fn field(&mut self) -> Option<(u32, Value)> {
        let key = u32::try_from(self.varint()?).ok().filter(|key| key >> 3 != 0)?;
        let value = match key & 7 {
            2 => {
                let len = self.varint()?.try_into().ok()?;
                Value::Bytes(self.take(len)?)
            }
            0 => Value::Varint(self.varint()?),
            1 => self.take(8).map(|_| Value::Fixed)?,
            5 => self.take(4).map(|_| Value::Fixed)?,
            3 | 4 => Value::Group,
            _ => return None,
        };
        Some((key >> 3, value))
    }

    #[inline(always)]
    fn varint(&mut self) -> Option<u64> {
        let first = *self.buffer.get(self.position)?;
        if first < 0x80 {
            self.position += 1;
            return Some(first.into());
        }
        let mut rest = &self.buffer[self.position..];
        let value = prost::encoding::decode_varint(&mut rest).ok()?;
        self.position = self.buffer.len() - rest.len();
        Some(value)
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Option<Range<usize>> {
        let start = self.position;
        self.position = start.checked_add(len).filter(|&end| end <= self.buffer.len())?;
        Some(start..self.position)
    }
}

impl Iterator for Fields<'_> {
    type Item = Result<(u32, Value), Malformed>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let start = self.position;
        (start < self.buffer.len()).then(|| {
            self.field().ok_or_else(|| {
                self.position = self.buffer.len();
                Malformed(start)
            })
        })
    }
}

/// One occurrence of a field.
pub struct Record<'a> {
    /// The field's.
    pub number: u32,
    /// With its key.
    pub whole: &'a [u8],
    /// What follows its key, and its length if it has one.
    pub content: &'a [u8],
}

/// The fields of `wire`, as slices.
#[inline]
pub fn records(wire: &[u8]) -> impl Iterator<Item = Result<Record<'_>, Malformed>> {
    let mut fields = Fields::new(wire, 0..wire.len());
    std::iter::from_fn(move || {
        let start = fields.position();
        Some(fields.next()?.map(|(number, value)| {
            let whole = &wire[start..fields.position()];
            let content = match value {
                Value::Bytes(span) => &wire[span],
                _ => &whole[1 + whole.iter().take_while(|&&byte| byte >= 0x80).count()..],
            };
            Record { number, whole, content }
        }))
    })
}

#[cfg(test)]
mod tests {
    use actorpool_proto::v1::ForkJoinRequest;
    use prost::Message;

    use super::*;

    /// prost is the oracle: whatever it accepts, we read the same items from.
    #[test]
    fn mutated_messages_are_read_as_prost_reads_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut compared = 0;
        for _ in 0..20_000 {
            let items = (0..random.usize(..6)).map(|_| vec![7; random.usize(..200)].into());
            let request = ForkJoinRequest { items: items.collect(), ..Default::default() };
            let mut bytes = request.encode_to_vec();
            bytes.extend([5 << 3, 1]);
            let index = random.usize(..bytes.len());
            bytes[index] = random.u8(..);

            let fields: Result<Vec<_>, _> = Fields::new(&bytes, 0..bytes.len()).collect();
            let Ok(expected) = ForkJoinRequest::decode(&*bytes) else { continue };
            let items = fields.unwrap().into_iter().filter_map(|field| match field {
                (2, Value::Bytes(range)) => Some(&bytes[range]),
                _ => None,
            });
            assert!(items.eq(&expected.items), "{bytes:?}");
            compared += 1;
        }
        assert!(compared > 10_000);
    }

    #[test]
    fn a_field_that_runs_past_the_end_is_malformed() {
        let fields: Vec<_> = Fields::new(&[8, 1, 18, 5, 0], 0..5).collect();
        assert_eq!(fields, [Ok((1, Value::Varint(1))), Err(Malformed(2))]);
    }
}
