//! Measures how long the pool's lock is held for each job, which bounds how far one process scales.
//!
//! `cargo test --release -p actorpool --lib lock_time -- --ignored --nocapture`

use std::{sync::Arc, time::Instant};

use super::{
    Task,
    crew::{Crew, Effects, Report, Role, Urgency},
    policy::{Ending, Progress},
    testing::{self, Numbered},
    threads::{Step, next_step},
};
use crate::clock::{MICROSECOND, Moment, SECOND};

const JOBS: usize = 200_000;

/// One thread plays every part and does nothing else, so all of its time is time under the lock.
fn nanos_per_job(cores: usize, callers: u64, backlog: usize) -> f64 {
    let mut crew = Crew::new(&testing::config(cores));
    (0..cores).for_each(|_| _ = crew.add_idle_seat());
    let job = |number| {
        let terms = testing::terms(number % callers, 0, 1, Moment::default(), 1000 * SECOND);
        Task::new(terms, Numbered::new(number)) as Arc<Task>
    };
    let tasks: Vec<_> = (0..JOBS as u64).map(job).collect();
    let (mut unsent, mut open, mut finished) = (tasks.iter(), 0, 0);
    let mut now = Moment::default();

    let start = Instant::now();
    for seat in (0..cores).cycle() {
        let effects = &mut Effects::default();
        while open < backlog
            && let Some(task) = unsent.next()
        {
            crew.admit(task.clone(), now);
            crew.rouse(Urgency::Normal, now, effects);
            open += 1;
        }
        if crew.seats[seat].role == Role::Running {
            // Each job takes about 200 µs.
            now = now + 200 * MICROSECOND / backlog.min(cores) as u64;
            let progress =
                Progress { next: 1, cpu: 200 * MICROSECOND, held: 200 * MICROSECOND, memory: 0 };
            crew.finish(
                seat,
                Report { progress, ending: Ending::Finished, held_by: None, now },
                None,
            );
            (open, finished) = (open - 1, finished + 1);
        }
        if crew.seats[seat].role == Role::Roused {
            assert!(matches!(
                next_step(&mut crew, seat, false, now, effects),
                Step::Run(_) | Step::Park
            ));
        }
        assert!(crew.policy.tasks.ended.is_empty(), "a job was refused");
        if finished == JOBS {
            break;
        }
    }
    start.elapsed().as_nanos() as f64 / JOBS as f64
}

#[test]
#[ignore = "a measurement, for a release build"]
fn lock_time() {
    println!(
        "\nns under the pool's lock per job\ncores  half busy  saturated  saturated, 1000 callers"
    );
    for cores in [4, 16, 64] {
        let times = [(8, cores / 2), (8, 8 * cores), (1000, 4000)];
        let [half, full, many] =
            times.map(|(callers, backlog)| nanos_per_job(cores, callers, backlog));
        println!("{cores:5}  {half:9.0}  {full:9.0}  {many:9.0}");
    }
}
