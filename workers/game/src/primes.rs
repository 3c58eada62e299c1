//! Counts primes without listing them, in about n^¾ / log n steps and 8 √n bytes.
//!
//! This is Legendre's sieve in the form known as Lucy's algorithm, on odd numbers only. It tracks
//! how many numbers survive up to each value of n / k. Once the primes up to the fourth root of n
//! are sieved out, the remaining composites have two or three factors and are counted directly.

use std::ops::Range;

use actorpool_worker::{Error, Job, Worker};

use crate::{PrimeCount, PrimeQuery, pace::Pacer, refuse::refuse};

/// The work of a step that misses the cache, and how many such steps fill a checkpoint.
const STEP_WORK: usize = 16;
const BATCH: usize = 8192;

/// Counts the primes up to a number.
pub struct CountPrimes;

impl CountPrimes {
    /// The largest `up_to` that is accepted.
    pub const MAX_UP_TO: u64 = 10u64.pow(15);
}

impl Worker for CountPrimes {
    type Input = PrimeQuery;
    type Output = PrimeCount;
    type Context = ();
    type Scratch = ();

    fn run(&self, query: PrimeQuery, _: &(), _: &mut (), job: &Job) -> Result<PrimeCount, Error> {
        let count = match query.up_to {
            0 | 1 => 0,
            n @ 2..=Self::MAX_UP_TO => 1 + count_odd_primes(n, &mut Pacer::new(job))?,
            n => refuse!("up_to is {n}; the limit is {}", Self::MAX_UP_TO),
        };
        Ok(PrimeCount { count })
    }
}

fn count_odd_primes(n: u64, pace: &mut Pacer) -> Result<u64, Error> {
    let mut sieve = Sieve::new(n, pace)?;
    while let Some(&prime) = sieve.rough.get(1).filter(|p| u64::from(**p).pow(2) <= sieve.root) {
        sieve.update_large(prime, pace)?;
        sieve.update_small(prime as usize, pace)?;
        sieve.sieved += 1;
    }
    sieve.count_primes(pace)
}

/// A survivor is an odd number above 1 that is prime or has no factor among the sieved primes.
struct Sieve {
    n: u64,
    root: u64,
    /// How many odd primes have been sieved.
    sieved: u32,
    /// The odd numbers up to `root` with no sieved factor. The first is 1, then the next prime.
    rough: Vec<u32>,
    /// `small[i]` is the number of survivors up to `2 * i + 1`.
    small: Vec<u32>,
    /// `large[i]` is the number of survivors up to `n / rough[i]`.
    large: Vec<u64>,
}

impl Sieve {
    fn new(n: u64, pace: &mut Pacer) -> Result<Self, Error> {
        let root = n.isqrt();
        let len = root.div_ceil(2) as usize;
        pace.job().reserve(len * size_of::<(u32, u32, u64)>())?;
        let (mut rough, mut small, mut large) = (vec![0; len], vec![0; len], vec![0; len]);
        for_each(0..len, pace, |i| {
            rough[i] = 2 * i as u32 + 1;
            small[i] = i as u32;
            large[i] = (divide(n, rough[i].into()) - 1) / 2;
        })?;
        Ok(Self { n, root, sieved: 0, rough, small, large })
    }

    /// The number of survivors up to `limit`, which is from 1 to `root`.
    fn survivors(&self, limit: u64) -> u32 {
        self.small[(limit as usize - 1) / 2]
    }

    /// Takes the multiples of `prime` out of the counts in `large`, and out of `rough`.
    fn update_large(&mut self, prime: u32, pace: &mut Pacer) -> Result<(), Error> {
        let mut kept = 0;
        for_each(0..self.rough.len(), pace, |i| {
            let rough = self.rough[i];
            if rough.is_multiple_of(prime) {
                return;
            }
            let divisor = u64::from(rough) * u64::from(prime);
            let cofactors = if divisor <= self.root {
                self.large[(self.survivors(divisor) - self.sieved) as usize]
            } else {
                self.survivors(divide(self.n, divisor)).into()
            };
            self.large[kept] = self.large[i] + u64::from(self.sieved) - cofactors;
            self.rough[kept] = rough;
            kept += 1;
        })?;
        self.rough.truncate(kept);
        Ok(())
    }

    /// Takes the multiples of `prime` out of the counts in `small`. It works downwards, so that
    /// each count is read before it changes.
    fn update_small(&mut self, prime: usize, pace: &mut Pacer) -> Result<(), Error> {
        let mut end = self.small.len();
        for cofactor in (prime / 2..(self.root as usize / prime).div_ceil(2)).rev() {
            let multiples = self.small[cofactor] - self.sieved;
            let start = (2 * cofactor + 1) * prime / 2;
            self.small[start..end].iter_mut().for_each(|count| *count -= multiples);
            pace.spend(STEP_WORK * (end - start))?;
            end = start;
        }
        Ok(())
    }

    /// Subtracts the surviving composites by their least factor. By now `rough` is all primes.
    fn count_primes(&self, pace: &mut Pacer) -> Result<u64, Error> {
        let mut count = self.large[0];
        for i in 1..self.rough.len() {
            let prime = u64::from(self.rough[i]);
            let smaller_primes = self.sieved + i as u32 - 1;
            let quotient = divide(self.n, prime);

            // `large[i]` also counts products of two primes. Those with a factor below `prime`
            // were subtracted under that factor, so each such triple is given back there.
            let last = self.survivors(divide(quotient, prime)).saturating_sub(self.sieved);
            for_each(i + 1..last as usize + 1, pace, |second| {
                let thirds = self.survivors(divide(quotient, self.rough[second].into()));
                count += u64::from(thirds - smaller_primes);
            })?;
            count -= self.large[i] - u64::from(smaller_primes);
            pace.spend(STEP_WORK)?;
        }
        Ok(count)
    }
}

/// Exact below 2^53, and on many CPUs several times faster than a 64-bit integer division.
fn divide(dividend: u64, divisor: u64) -> u64 {
    const { assert!(CountPrimes::MAX_UP_TO < 1 << f64::MANTISSA_DIGITS) };
    (dividend as i64 as f64 / divisor as i64 as f64) as i64 as u64
}

/// Counts the work once for each batch, which keeps the loop itself tight.
fn for_each(
    range: Range<usize>,
    pace: &mut Pacer,
    mut step: impl FnMut(usize),
) -> Result<(), Error> {
    for start in range.clone().step_by(BATCH) {
        let end = range.end.min(start + BATCH);
        (start..end).for_each(&mut step);
        pace.spend(STEP_WORK * (end - start))?;
    }
    Ok(())
}
