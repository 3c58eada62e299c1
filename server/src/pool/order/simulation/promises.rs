//! What the order promises, at sizes that a test machine does not have.

use super::{NO_DEADLINE, Tally, Traffic, simulate};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Nanos, SECOND},
    pool::testing::config,
};

const TICK: Nanos = 50 * MILLISECOND;

/// Checks the tallies at each size. Larger machines get less time and about as many jobs.
fn at_every_size<const N: usize>(traffic: [Traffic; N], check: impl Fn(usize, [Tally; N])) {
    for (cores, time) in [(1, 8 * SECOND), (4, 4 * SECOND), (16, 2 * SECOND), (64, SECOND)] {
        check(cores, simulate(&config(cores), &traffic, time).try_into().unwrap());
    }
}

fn assert_all_on_time(tally: &Tally, cores: usize) {
    assert!(tally.on_time > 0);
    assert_eq!((tally.refused_at_once, tally.lost_after.len()), (0, 0), "on {cores} cores");
}

fn short_jobs(caller: u64) -> Traffic {
    Traffic::jobs(caller, 0.005, 20 * MICROSECOND, NO_DEADLINE)
}

#[test]
fn three_times_capacity_keeps_the_cores_useful_and_refuses_the_rest_at_once() {
    for cost in [MILLISECOND, 10 * MILLISECOND] {
        at_every_size([Traffic::jobs(0, 3.0, cost, TICK)], |cores, [jobs]| {
            assert!(jobs.useful > 0.95, "{} on {cores} cores at {cost} ns", jobs.useful);
            assert!(
                jobs.lost_after.len() * 50 < jobs.refused_at_once,
                "{cores} cores: {}",
                jobs.lost_after.len()
            );
        });
    }
}

#[test]
fn mixed_costs_at_moderate_load_lose_nothing() {
    let cost = (10 * MICROSECOND, 10 * MILLISECOND);
    let mixed = Traffic { cost, ..Traffic::jobs(0, 0.6, 1, 200 * MILLISECOND) };
    at_every_size([mixed], |cores, [jobs]| assert_all_on_time(&jobs, cores));
}

#[test]
fn a_flood_does_not_touch_a_modest_caller() {
    for (cost, timeout) in [(MILLISECOND, TICK), (MILLISECOND, SECOND), (100 * MILLISECOND, SECOND)]
    {
        let traffic =
            [Traffic::jobs(0, 10.0, cost, timeout), Traffic::jobs(1, 0.1, MILLISECOND, TICK)];
        at_every_size(traffic, |cores, [_, modest]| assert_all_on_time(&modest, cores));
    }
}

#[test]
fn a_short_job_waits_about_a_slice_beside_batches() {
    let batches = Traffic { items: 1000, ..Traffic::jobs(0, 1.5, 200 * MICROSECOND, NO_DEADLINE) };
    for caller in [0, 1] {
        at_every_size([batches, short_jobs(caller)], |cores, [_, mut short]| {
            assert_all_on_time(&short, cores);
            assert!(short.p99() < 500 * MICROSECOND, "{} ns on {cores} cores", short.p99());
        });
    }
}

#[test]
fn a_short_job_waits_about_a_slice_beside_another_callers_long_jobs() {
    let long = Traffic::jobs(0, 2.0, 100 * MILLISECOND, NO_DEADLINE);
    at_every_size([long, short_jobs(1)], |cores, [_, mut short]| {
        assert_all_on_time(&short, cores);
        assert!(short.p99() < 500 * MICROSECOND, "{} ns on {cores} cores", short.p99());
    });
}

#[test]
fn a_callers_urgent_jobs_pass_its_own_backlog() {
    let backlog = Traffic::jobs(0, 2.0, MILLISECOND, SECOND);
    let urgent = Traffic::jobs(0, 0.1, MILLISECOND, TICK);
    at_every_size([backlog, urgent], |cores, [_, urgent]| assert_all_on_time(&urgent, cores));
}

#[test]
fn a_flood_of_short_jobs_leaves_batches_half_the_time() {
    let flood = Traffic::jobs(0, 3.0, 500 * MICROSECOND, TICK);
    let batches = Traffic { items: 50, ..Traffic::jobs(0, 0.3, 200 * MICROSECOND, SECOND) };
    at_every_size([flood, batches], |cores, [_, batches]| assert_all_on_time(&batches, cores));
}

#[test]
fn callers_get_equal_time_whatever_their_jobs_cost() {
    let traffic = [
        Traffic::jobs(0, 1.0, 300 * MICROSECOND, TICK),
        Traffic::jobs(1, 3.0, 5 * MILLISECOND, 2 * TICK),
        Traffic { items: 20, ..Traffic::jobs(2, 2.0, 200 * MICROSECOND, TICK) },
    ];
    at_every_size(traffic, |cores, tallies| {
        let shares = tallies.map(|tally| tally.useful);
        assert!(shares.iter().all(|share| (0.28..0.36).contains(share)), "{shares:?} on {cores}");
    });
}

#[test]
fn a_capped_lane_leaves_the_other_cores_to_other_work() {
    let capped = Traffic { lane: 1, ..Traffic::jobs(0, 2.0, MILLISECOND, SECOND) };
    let other = Traffic::jobs(0, 0.3, MILLISECOND, SECOND);
    at_every_size([capped, other], |cores, [capped, other]| {
        if cores > 1 {
            assert_all_on_time(&other, cores);
            let used = capped.useful * cores as f64;
            assert!((0.95..=1.0).contains(&used), "{used} of {cores} cores");
        }
    });
}

#[test]
fn in_a_full_queue_the_caller_that_holds_most_loses() {
    let traffic = [
        Traffic::jobs(0, 5.0, MILLISECOND, NO_DEADLINE),
        Traffic::jobs(1, 0.2, MILLISECOND, NO_DEADLINE),
    ];
    let config = crate::pool::Config { max_queued: 100, ..config(4) };
    let [flood, modest] = simulate(&config, &traffic, SECOND).try_into().unwrap();
    assert_all_on_time(&modest, 4);
    assert!(flood.refused_at_once > 10_000 && !flood.lost_after.is_empty());
}

#[test]
fn thousands_of_callers_each_get_their_turn() {
    let traffic: Vec<_> =
        (0..6000).map(|caller| Traffic::jobs(caller, 0.0001, MILLISECOND, NO_DEADLINE)).collect();
    for mut tally in simulate(&config(16), &traffic, SECOND) {
        assert_all_on_time(&tally, 16);
        // They all begin at once, with 375 ms of work.
        assert!(tally.p99() < SECOND);
    }
}

#[test]
fn a_burst_of_unknown_cost_is_cut_down_as_soon_as_it_has_been_timed() {
    let burst = Traffic::jobs(0, 10_000.0, 10 * MILLISECOND, SECOND);
    let [jobs] = simulate(&config(4), &[burst], MILLISECOND).try_into().unwrap();
    assert!((390..=400).contains(&jobs.on_time), "{}", jobs.on_time);
    let told_early = jobs.lost_after.iter().filter(|&&time| time < TICK).count();
    assert!(told_early > 3000 && jobs.lost_after.len() - told_early < 20);
}

#[test]
fn long_jobs_with_scattered_deadlines_keep_every_core_busy() {
    let timeout = (6 * SECOND, 10 * SECOND);
    let long = Traffic { timeout, ..Traffic::jobs(0, 1.3, 150 * MILLISECOND, 0) };
    at_every_size([long, short_jobs(1)], |cores, [long, short]| {
        assert_all_on_time(&long, cores);
        assert_all_on_time(&short, cores);
    });
}

#[test]
fn many_callers_long_jobs_do_not_use_up_the_pauses() {
    let long = (1..=30).map(|caller| Traffic::jobs(caller, 0.1, SECOND, 100 * SECOND));
    let traffic: Vec<_> =
        [Traffic::jobs(0, 0.01, 20 * MICROSECOND, TICK)].into_iter().chain(long).collect();
    assert_all_on_time(&simulate(&config(1), &traffic, 4 * SECOND)[0], 1);
}

#[test]
fn an_urgent_job_passes_any_number_of_its_callers_long_ones() {
    let traffic = [
        Traffic::jobs(0, 3.0, 500 * MILLISECOND, 100 * SECOND),
        Traffic::jobs(0, 0.0005, 20 * MICROSECOND, 10 * TICK),
    ];
    assert_all_on_time(&simulate(&config(1), &traffic, 4 * SECOND)[1], 1);
}

#[test]
fn a_capped_lanes_backlog_gets_nothing_refused_on_an_idle_core() {
    let capped = Traffic { lane: 1, ..Traffic::jobs(0, 2.0, 10 * MILLISECOND, NO_DEADLINE) };
    let tight = Traffic::jobs(1, 0.01, 30 * MILLISECOND, 35 * MILLISECOND);
    assert_all_on_time(&simulate(&config(4), &[capped, tight], 8 * SECOND)[1], 4);
}
