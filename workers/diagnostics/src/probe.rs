use std::time::{Duration, Instant};

use actorpool_worker::{Error, Job};
use rustix::time::{ClockId, clock_gettime};

use crate::{ProbeReply, ProbeRequest};

/// Echoes its input after using CPU time, or misbehaves on request.
#[inline]
pub fn probe(request: ProbeRequest, job: &Job) -> Result<ProbeReply, Error> {
    if request.spin_micros > 0 {
        let job = if request.ignore_cancel { &Job::unlimited() } else { job };
        spin(Duration::from_micros(request.spin_micros), job)?;
    }
    assert!(!request.panic, "the probe was asked to panic");
    if request.fail {
        return Err(Error::failed("the probe was asked to fail"));
    }
    Ok(ProbeReply { value: request.value, payload: request.payload })
}

pub(crate) fn spin(cpu_time: Duration, job: &Job) -> Result<(), Error> {
    // The thread's clock costs a system call, so the wall clock fills the time between readings.
    const STEP: Duration = Duration::from_micros(25);
    let start = thread_cpu_time();
    let mut left = cpu_time;
    while !left.is_zero() {
        job.checkpoint()?;
        let until = Instant::now() + left.min(STEP);
        while Instant::now() < until {}
        left = cpu_time.saturating_sub(thread_cpu_time() - start);
    }
    Ok(())
}

fn thread_cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
