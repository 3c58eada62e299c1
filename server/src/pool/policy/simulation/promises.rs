//! What the policy promises, with more callers and cores than a test machine has.

use super::{
    Fate, Run, Tally, simulate,
    workload::{Call, Cost, NO_DEADLINE, Source, TICK, game, ideal},
};
use crate::{
    clock::{MICROSECOND, MILLISECOND, Moment, Nanos, SECOND},
    pool::{Config, testing::config},
};

const CALLERS: [u64; 3] = [1, 50, 1000];

/// Names the run if a check fails.
struct Case(String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the run with {}", self.0);
        }
    }
}

/// Checks a run for each number of callers at each size. `sizes` has the cores and the time.
fn check<const N: usize>(
    sizes: &[(usize, Nanos)],
    sources: impl Fn(u64) -> [Source; N],
    check: impl Fn(&Run),
) {
    for (seed, callers) in (1..).zip(CALLERS) {
        for &(cores, time) in sizes {
            let _case = Case(format!("{callers} callers on {cores} cores"));
            check(&simulate(&config(cores), &sources(callers), time, seed));
        }
    }
}

macro_rules! assert_at_least {
    ($figure:expr, $least:expr) => {{
        let figure = $figure;
        assert!(figure >= $least, "{} is {figure}", stringify!($figure));
    }};
}

#[track_caller]
fn assert_all_on_time(tally: &Tally) {
    assert!(tally.count(Fate::OnTime) > 0);
    assert_eq!([Fate::Refused, Fate::Late].map(|fate| tally.count(fate)), [0, 0]);
}

fn short_calls() -> Source {
    Source::jobs(0.01, 20 * MICROSECOND, NO_DEADLINE)
}

/// The background work that was on time, over what the ideal scheduler gets done beside the ticks.
fn background_of_ideal(run: &Run) -> f64 {
    // Until then the queues fill, and the ideal one's is longer.
    let counts = |call: &&Call| call.arrived > Moment::default() + 4 * SECOND;
    let background = run.of(1..);
    let best = ideal(background.0.iter().map(|it| &it.call), 0.64 * run.cores as f64);
    let ours = background.with(Fate::OnTime).map(|it| &it.call);
    let work = |calls: Vec<&Call>| calls.into_iter().filter(counts).map(Call::work).sum::<u64>();
    work(ours.collect()) as f64 / work(best) as f64
}

const GAME_SIZES: [(usize, Nanos); 2] = [(1, 40 * SECOND), (4, 20 * SECOND)];

#[test]
fn below_capacity_ticks_and_background_work_are_on_time() {
    check(
        &GAME_SIZES,
        |callers| game(0.85, callers, 0.02),
        |run| {
            assert_all_on_time(&run.of(..1));
            assert_at_least!(run.of(1..).work_on_time(), 0.99);
        },
    );
}

#[test]
fn above_capacity_ticks_are_on_time_and_background_work_is_near_the_ideal() {
    for load in [1.3, 2.0] {
        check(
            &GAME_SIZES,
            |callers| game(load, callers, 0.02),
            |run| {
                assert_at_least!(run.of(..1).on_time(), 0.999);
                assert_at_least!(background_of_ideal(run), 0.9);
                assert_at_least!(run.of(..).kept_on_time(), 0.98);
                assert_at_least!(run.of(..).refused_early(), 0.9);
                assert!(run.paused <= 5 * run.cores, "{} were paused", run.paused);
            },
        );
    }
}

#[test]
fn costs_that_scatter_by_half_change_little() {
    for load in [0.85, 1.3, 2.0] {
        check(
            &GAME_SIZES,
            |callers| game(load, callers, 0.5),
            |run| {
                assert_at_least!(run.of(..1).on_time(), 0.999);
                assert_at_least!(background_of_ideal(run), 0.9);
                assert_at_least!(run.of(..).kept_on_time(), 0.98);
            },
        );
    }
}

#[test]
fn sixty_four_cores_carry_a_game_as_one_does() {
    let run = simulate(&config(64), &game(1.3, 1000, 0.5), 10 * SECOND, 1);
    assert_at_least!(run.of(..1).on_time(), 0.999);
    assert_at_least!(background_of_ideal(&run), 0.9);
    assert_at_least!(run.of(..).kept_on_time(), 0.98);
}

#[test]
fn ticks_that_are_not_short_are_on_time_too() {
    let sources = |callers| {
        let mut sources = game(2.0, callers, 0.5);
        sources[0].cost = Cost::Around(750 * MICROSECOND, 0.5);
        sources
    };
    check(&GAME_SIZES, sources, |run| assert_at_least!(run.of(..1).on_time(), 0.999));
}

#[test]
fn one_caller_keeps_its_ticks_beside_a_thousand_others() {
    let mut sources = game(2.0, 1000, 0.5);
    sources[0] = sources[0].from(1).from_another();
    assert_at_least!(simulate(&config(1), &sources, 40 * SECOND, 1).of(..1).on_time(), 0.999);
}

#[test]
fn three_times_capacity_keeps_the_cores_useful_and_refuses_the_rest_at_once() {
    for cost in [MILLISECOND, 5 * MILLISECOND, 20 * MILLISECOND] {
        let sizes = [(1, 1000 * cost), (4, 400 * cost), (64, SECOND.max(100 * cost))];
        check(
            &sizes,
            |callers| [Source::jobs(3.0, cost, 10 * cost).from(callers)],
            |run| {
                assert_at_least!(run.of(..).useful(), 0.95);
                assert_at_least!(run.share_of_cores(..), 0.95);
                assert_at_least!(run.of(..).kept_on_time(), 0.98);
                assert_at_least!(run.of(..).refused_early(), 0.9);
            },
        );
    }
}

#[test]
fn a_flood_does_not_touch_a_modest_caller() {
    for timeout in [10 * MILLISECOND, 500 * MILLISECOND, NO_DEADLINE] {
        for cost in [MILLISECOND, 4 * MILLISECOND] {
            let modest = Source::jobs(0.1, cost, 50 * MILLISECOND).from_another();
            for (cores, time) in [(1, 4 * SECOND), (4, SECOND)] {
                let _case =
                    Case(format!("{cost} ns beside deadlines of {timeout} ns on {cores} cores"));
                let flood = Source::jobs(10.0, 2 * MILLISECOND, timeout);
                assert_all_on_time(&simulate(&config(cores), &[flood, modest], time, 1).of(1..));
            }
        }
    }
}

#[test]
fn a_flood_from_many_callers_does_not_touch_one_that_keeps_to_its_share() {
    for timeout in [10 * MILLISECOND, 500 * MILLISECOND] {
        let flood = Source::jobs(10.0, MILLISECOND, timeout).from(50);
        let modest = Source::jobs(0.01, MILLISECOND, 50 * MILLISECOND).from_another();
        assert_all_on_time(&simulate(&config(1), &[flood, modest], 8 * SECOND, 1).of(1..));
    }
}

#[test]
fn a_caller_that_floods_with_ticks_does_not_touch_other_callers_ticks() {
    let [ticks, rest @ ..] = game(0.85, 20, 0.02);
    let flood = Source::jobs(5.0, 150 * MICROSECOND, TICK).in_batches_of(4).from_another();
    let run = simulate(&config(1), &[ticks, rest[0], rest[1], rest[2], flood], 10 * SECOND, 1);
    assert_at_least!(run.of(..1).on_time(), 0.995);
}

#[test]
fn mixed_costs_at_moderate_load_lose_nothing() {
    let cost = Cost::Between(10 * MICROSECOND, 300 * MILLISECOND);
    let sizes = [(1, 100 * SECOND), (4, 30 * SECOND), (64, 3 * SECOND)];
    let mixed = |callers| [Source { cost, ..Source::jobs(0.6, 1, 3 * SECOND).from(callers) }];
    check(&sizes, mixed, |run| assert_all_on_time(&run.of(..)));
}

#[test]
fn a_short_call_waits_about_a_slice_beside_batches_and_long_jobs_with_its_deadline() {
    let batches = Source::jobs(1.5, 200 * MICROSECOND, NO_DEADLINE).in_batches_of(1000);
    for long in [batches, Source::jobs(1.1, 100 * MILLISECOND, NO_DEADLINE)] {
        for short in [short_calls(), short_calls().from_another()] {
            let sources = |callers| [long.from(callers), short.from(callers)];
            check(&[(1, 20 * SECOND), (16, 2 * SECOND)], sources, |run| {
                assert_all_on_time(&run.of(1..));
                assert!(run.of(1..).p99() < 500 * MICROSECOND, "{} ns", run.of(1..).p99());
            });
        }
    }
}

#[test]
fn a_hundred_callers_long_jobs_hold_up_no_short_call_and_few_threads() {
    for timeout in [NO_DEADLINE, 300 * SECOND] {
        let long = Source::burst(100, 0, SECOND, timeout).from(100);
        let short = Source { timeout, ..short_calls() }.from_another();
        let run = simulate(&config(2), &[long, short], 5 * SECOND, 1);
        assert_all_on_time(&run.of(1..));
        assert!(run.of(1..).p99() < 20 * MILLISECOND, "{} ns", run.of(1..).p99());
        assert!(run.paused <= 8, "{} were paused", run.paused);
    }
}

#[test]
fn a_paused_item_resumes_before_the_next_starts() {
    let batch = Source::burst(1, 0, 5 * MILLISECOND, NO_DEADLINE).in_batches_of(100);
    let run = simulate(&config(1), &[batch, short_calls()], SECOND, 1);
    assert_all_on_time(&run.of(..));
    assert_eq!(run.paused, 1);
}

#[test]
fn one_costly_job_gets_no_cheap_one_refused() {
    let costly = Source::burst(1, 0, 300 * MILLISECOND, 400 * MILLISECOND);
    let tick = |at| Source::burst(100, at, 20 * MICROSECOND, 400 * MILLISECOND);
    let sources = [costly, tick(SECOND), tick(SECOND + TICK)];
    assert_all_on_time(&simulate(&config(1), &sources, SECOND, 1).of(..));
}

#[test]
fn a_ticks_sight_batch_passes_the_same_matchs_paths() {
    let paths = |at| Source::burst(1, at, 3 * MILLISECOND, TICK).in_batches_of(8);
    let sight = |at| Source { lane: 1, ..Source::burst(1, at + 1, 500, TICK).in_batches_of(100) };
    let sources = Vec::from_iter((0..10).flat_map(|tick| [paths(tick * TICK), sight(tick * TICK)]));
    let run = simulate(&config(1), &sources, SECOND, 1);
    assert_all_on_time(&run.of(..));
    let last = run.of(19..).p99();
    assert!(last < MILLISECOND, "{last} ns");
}

#[test]
fn work_that_cannot_pause_leaves_a_core_to_ticks() {
    let ticks = Source::jobs(0.1, 600 * MICROSECOND, TICK).from(10);
    let job = |at| Source {
        has_checkpoints: false,
        ..Source::burst(2, at, 250 * MILLISECOND, 5 * SECOND).from_another()
    };
    let run = simulate(&config(2), &[ticks, job(0), job(SECOND), job(2 * SECOND)], 3 * SECOND, 1);
    assert_all_on_time(&run.of(1..));
    // The first two are not known for what they are.
    let later =
        run.of(..1).0.into_iter().filter(|it| it.call.arrived > Moment::default() + SECOND / 2);
    assert_all_on_time(&Tally(later.collect()));
}

#[test]
fn jobs_without_checkpoints_from_new_callers_are_admitted_like_any_other() {
    let jobs = Source { has_checkpoints: false, ..Source::jobs(3.0, 20 * MILLISECOND, SECOND) };
    let run = simulate(&config(1), &[jobs.from(u64::MAX)], 10 * SECOND, 1);
    assert_at_least!(run.of(..).kept_on_time(), 0.98);
    assert_at_least!(run.of(..).refused_early(), 0.9);
}

#[test]
fn work_that_cannot_pause_is_admitted_for_the_cores_that_it_may_use() {
    let ticks = Source::jobs(0.05, 100 * MICROSECOND, TICK).from_another();
    let jobs =
        Source { has_checkpoints: false, ..Source::jobs(0.7, 50 * MILLISECOND, 300 * MILLISECOND) };
    let run = simulate(&config(2), &[ticks, jobs], 30 * SECOND, 1);
    assert_at_least!(run.of(..1).on_time(), 0.995);
    assert_at_least!(run.of(1..).kept_on_time(), 0.98);
    assert_at_least!(run.share_of_cores(1..), 0.45);
}

#[test]
fn without_urgent_work_jobs_that_cannot_pause_use_every_core() {
    let jobs =
        Source { has_checkpoints: false, ..Source::jobs(1.5, 250 * MILLISECOND, 5 * SECOND) };
    assert_at_least!(simulate(&config(2), &[jobs], 20 * SECOND, 1).share_of_cores(..), 0.95);
}

#[test]
fn jobs_start_only_if_there_is_memory_for_them_to_finish() {
    let search = |calls, at| Source {
        memory: 300 << 20,
        ..Source::burst(calls, at, SECOND, 20 * SECOND).from(16)
    };
    let run = simulate(
        &config(16),
        &[search(1, 0), search(16, 2 * SECOND), short_calls()],
        8 * SECOND,
        1,
    );
    assert_all_on_time(&run.of(..));
    assert!((600 << 20..=config(16).memory).contains(&run.memory), "{} MiB", run.memory >> 20);
}

#[test]
fn callers_that_all_ask_too_much_get_about_equal_time_whatever_their_jobs_cost() {
    let own = |caller, source| Source { first_caller: caller, ..source };
    let sources = [
        own(0, Source::jobs(3.0, 300 * MICROSECOND, 50 * MILLISECOND)),
        own(1, Source::jobs(3.0, 5 * MILLISECOND, 100 * MILLISECOND)),
        own(2, Source::jobs(2.0, 200 * MICROSECOND, 50 * MILLISECOND).in_batches_of(20)),
    ];
    for (cores, time) in [(1, 8 * SECOND), (4, 4 * SECOND)] {
        let run = simulate(&config(cores), &sources, time, 1);
        let shares = [0, 1, 2].map(|source| run.share_of_cores(source..=source));
        assert!(shares.iter().all(|share| (0.25..0.45).contains(share)), "{shares:?} on {cores}");
    }
}

#[test]
fn a_callers_urgent_jobs_pass_its_own_backlog() {
    let sources = |callers| {
        [Source::jobs(2.0, MILLISECOND, SECOND), Source::jobs(0.1, MILLISECOND, 50 * MILLISECOND)]
            .map(|it| it.from(callers))
    };
    check(&[(1, 8 * SECOND), (4, 2 * SECOND)], sources, |run| assert_all_on_time(&run.of(1..)));
}

#[test]
fn a_flood_of_short_jobs_does_not_starve_batches() {
    let flood = Source::jobs(3.0, 500 * MICROSECOND, 50 * MILLISECOND);
    let batches = Source::jobs(0.3, 200 * MICROSECOND, SECOND).in_batches_of(50);
    for (cores, time) in [(1, 8 * SECOND), (4, 3 * SECOND)] {
        assert_at_least!(
            simulate(&config(cores), &[flood, batches], time, 1).of(1..).on_time(),
            0.99
        );
    }
}

#[test]
fn a_capped_lane_is_admitted_for_its_own_cores_and_leaves_the_others() {
    let capped = Source { lane: 1, ..Source::jobs(2.0, MILLISECOND, SECOND) };
    let other = Source::jobs(0.3, MILLISECOND, SECOND);
    let tight = Source::jobs(0.01, 30 * MILLISECOND, 35 * MILLISECOND).from_another();
    assert_all_on_time(&simulate(&config(4), &[capped, tight], 8 * SECOND, 1).of(1..));
    let run = simulate(&config(4), &[capped, other], 8 * SECOND, 1);
    assert_all_on_time(&run.of(1..));
    assert_at_least!(run.of(..1).kept_on_time(), 0.98);
    assert_at_least!(run.of(..1).refused_early(), 0.9);
    assert_at_least!(run.share_of_cores(..1), 0.24);
}

#[test]
fn in_a_full_queue_the_caller_that_holds_most_loses() {
    let flood = Source::jobs(5.0, 3 * MILLISECOND, NO_DEADLINE);
    let modest = Source::jobs(0.2, 3 * MILLISECOND, NO_DEADLINE).from_another();
    let run = simulate(&Config { max_queued: 100, ..config(4) }, &[flood, modest], SECOND, 1);
    assert_all_on_time(&run.of(1..));
    assert_at_least!(run.of(..1).count(Fate::Refused), 5000);
}

#[test]
fn a_burst_of_unknown_cost_is_cut_down_as_soon_as_it_has_been_timed() {
    let burst = Source::burst(4000, 0, 10 * MILLISECOND, SECOND);
    let run = simulate(&config(4), &[burst], SECOND, 1);
    assert_at_least!(run.of(..).count(Fate::OnTime), 320);
    assert_eq!(run.of(..).count(Fate::Late), 0);
    assert_at_least!(run.of(..).with(Fate::Refused).filter(|it| it.after < 2 * TICK).count(), 3500);
}

#[test]
fn any_number_of_callers_is_served_and_few_are_remembered() {
    let calls = Source::jobs(0.5, 50 * MICROSECOND, NO_DEADLINE).from(u64::MAX);
    let run = simulate(&config(1), &[calls], 10 * SECOND, 1);
    assert_all_on_time(&run.of(..));
    assert!(run.callers < run.outcomes.len() / 2, "{} are remembered", run.callers);
}
