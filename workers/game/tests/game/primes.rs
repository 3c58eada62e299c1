use actorpool_game::{CountPrimes, PrimeQuery};
use actorpool_worker::{Error, Job, Worker};
use fastrand::Rng;

use crate::support::{assert_refused, host::Meter};

fn count(up_to: u64, job: &Job) -> Result<u64, Error> {
    Ok(CountPrimes.run(PrimeQuery { up_to }, &(), &mut (), job)?.count)
}

#[test]
fn counts_agree_with_a_sieve() {
    const LIMIT: usize = 3_000_000;
    let mut composite = vec![false; LIMIT];
    let mut counts = vec![0; LIMIT];
    for n in 2..LIMIT {
        counts[n] = counts[n - 1] + u64::from(!composite[n]);
        if !composite[n] {
            (n * n..LIMIT).step_by(n).for_each(|multiple| composite[multiple] = true);
        }
    }

    let mut rng = Rng::with_seed(1);
    let powers = (2..=4).flat_map(|exponent| (2..2000usize).map(move |base| base.pow(exponent)));
    let limits = (0..20_000)
        .chain(powers.flat_map(|power| [power - 1, power]).filter(|&n| n < LIMIT))
        .chain((0..2000).map(|_| rng.usize(..LIMIT)));
    for n in limits {
        assert_eq!(count(n as u64, &Job::unlimited()), Ok(counts[n]), "up to {n}");
    }
}

#[test]
fn counts_agree_with_known_values() {
    for (up_to, primes) in [
        (10u64.pow(9), 50_847_534),
        (1 << 32, 203_280_221),
        (10u64.pow(11), 4_118_054_813),
        (10u64.pow(12), 37_607_912_018),
    ] {
        assert_eq!(count(up_to, &Job::unlimited()), Ok(primes));
    }
}

#[test]
fn a_number_above_the_limit_is_refused() {
    for up_to in [CountPrimes::MAX_UP_TO + 1, u64::MAX] {
        let message = format!("up_to is {up_to}; the limit is 1000000000000000");
        assert_refused(count(up_to, &Job::unlimited()), &message);
    }
}

#[test]
fn a_count_stops_at_any_checkpoint() {
    let whole = Meter::default();
    count(10u64.pow(9), &whole.job()).unwrap();
    assert!(whole.checkpoints.get() > 20);
    for checkpoint in 1..=whole.checkpoints.get() {
        let meter = Meter::stopping_at(checkpoint);
        assert_eq!(count(10u64.pow(9), &meter.job()), Err(Error::stopped()));
    }
}

#[test]
fn a_count_that_does_not_fit_in_memory_never_begins() {
    let meter = Meter::with_budget(100 << 20);
    assert_eq!(count(CountPrimes::MAX_UP_TO, &meter.job()), Err(Error::stopped()));
    assert_eq!(meter.checkpoints.get(), 0);
}
