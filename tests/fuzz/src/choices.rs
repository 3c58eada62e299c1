//! Reads the fuzzer's bytes as decisions, so that most inputs are well formed and get past
//! validation, and a changed byte changes one decision.

/// When the bytes run out, every decision is the plainest.
pub struct Choices<'a>(&'a [u8]);

impl<'a> Choices<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Any byte.
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// Any 64 bits.
    pub fn word(&mut self) -> u64 {
        u64::from_le_bytes([(); 8].map(|()| self.byte()))
    }

    /// A number below `bound`, or 0 if that is 0.
    pub fn below(&mut self, bound: u32) -> u32 {
        let bytes = (u32::BITS - bound.saturating_sub(1).leading_zeros()).div_ceil(8);
        (0..bytes).fold(0, |number, _| number << 8 | u32::from(self.byte())) % bound.max(1)
    }

    /// True about once in so many times.
    pub fn one_in(&mut self, times: u32) -> bool {
        self.below(times) == times - 1
    }

    /// One of `options`.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    /// Up to `most` items.
    pub fn list<T>(&mut self, most: u32, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| item(self)).collect()
    }

    /// An optional field, which is given half of the time.
    pub fn maybe<T>(&mut self, value: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(2).then(|| value(self))
    }

    /// A number at or beside a power of two, the largest included.
    pub fn extreme(&mut self) -> u64 {
        let power = 1_u64.checked_shl(self.below(65)).unwrap_or(0);
        power.wrapping_add_signed(self.pick(&[0, -1, 1]))
    }

    /// A number that is usually below `bound`.
    pub fn number(&mut self, bound: u32) -> u32 {
        if self.one_in(100) { self.extreme() as u32 } else { self.below(bound) }
    }

    /// A float that is usually from 0 to `bound`, and then often whole or very nearly.
    pub fn float(&mut self, bound: u32) -> f64 {
        const ODD: [f64; 9] =
            [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE, 5e-324, 1e-44, 1e-20, 1e9, 0.0];
        match self.byte() {
            255 => f64::from_bits(self.word()),
            253.. => self.pick(&ODD) * self.pick(&[1.0, -1.0]),
            192.. => f64::from(self.below(bound)) + self.pick(&[0.0, 1e-6, 0.0009, 0.9991, 1.0]),
            _ => f64::from(self.below(bound)) + f64::from(self.byte()) / 256.0,
        }
    }

    /// Now and then changes, adds, drops or repeats some bytes.
    pub fn damage(&mut self, bytes: impl Into<Vec<u8>>, once_in: u32) -> Vec<u8> {
        let mut bytes = bytes.into();
        while self.one_in(once_in) {
            let start = self.below(bytes.len() as u32 + 1) as usize;
            let span = start..bytes.len().min(start + self.pick(&[1, 0, 2, 9, 1 << 20]));
            let patch = match self.below(4) {
                0 => vec![self.byte()],
                1 => Vec::new(),
                2 => self.list(12, Self::byte),
                _ if bytes.len() > 4096 => continue,
                _ => {
                    bytes[span.clone()].repeat(self.pick(&[2, 3, 300]).min(8192 / (span.len() + 1)))
                }
            };
            bytes.splice(span, patch);
        }
        bytes
    }
}
