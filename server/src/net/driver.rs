//! Drives one I/O runtime. Between bursts its thread visits the pool to run tiny jobs, and a second
//! thread stands by to take the runtime over if such a job turns out not to be tiny.

use std::{
    convert::Infallible,
    io,
    sync::{Arc, mpsc},
};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{jobs::Courier, pool::abort_on_panic, replica::Replica};

pub(super) struct IoThread {
    pub runtime: Handle,
    pub courier: Arc<Courier>,
    pub connections: TaskTracker,
    stopped: Mutex<mpsc::Receiver<Infallible>>,
}

struct Post {
    replica: Arc<Replica>,
    courier: Arc<Courier>,
    stop: CancellationToken,
    /// Holds the duty while no thread does. A thread that gets stuck in a job must not own it.
    vacant: Mutex<Option<Duty>>,
}

struct Duty {
    runtime: Runtime,
    _until_stopped: mpsc::SyncSender<Infallible>,
}

impl IoThread {
    pub(super) fn start(replica: Arc<Replica>, stop: CancellationToken) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (until_stopped, stopped) = mpsc::sync_channel(0);
        let started = Self {
            runtime: runtime.handle().clone(),
            courier: Arc::default(),
            connections: TaskTracker::new(),
            stopped: Mutex::new(stopped),
        };
        let vacant = Mutex::new(Some(Duty { runtime, _until_stopped: until_stopped }));
        stand_by(Arc::new(Post { replica, courier: started.courier.clone(), stop, vacant }))?();
        Ok(started)
    }

    pub(super) fn wait_until_stopped(&self) {
        let _ = self.stopped.lock().recv();
    }
}

/// Starts a thread that takes the post when the returned function is called, and ends if that is
/// dropped.
fn stand_by(post: Arc<Post>) -> io::Result<impl FnOnce() + Send> {
    let (call, called) = mpsc::sync_channel(1);
    let stack_size = post.replica.settings.stack_size;
    let builder = std::thread::Builder::new().name("io".into()).stack_size(stack_size);
    builder.spawn(move || called.recv().map(|()| abort_on_panic(|| drive(&post))))?;
    Ok(move || _ = call.send(()))
}

fn drive(post: &Arc<Post>) {
    let pool = &post.replica.pool;
    // With nobody standing by, every job is left to the pool.
    let visitor = stand_by(post.clone()).ok().map(|relief| pool.visitor(relief));
    let mut stop = std::pin::pin!(post.stop.cancelled());
    loop {
        let duty = post.vacant.lock().take().expect("one thread at a time is called to the post");
        let submitted = duty.runtime.block_on(async {
            tokio::select! {
                biased;
                () = post.courier.until_submitted() => !post.stop.is_cancelled(),
                () = &mut stop => false,
            }
        });
        if !submitted {
            return;
        }
        *post.vacant.lock() = Some(duty);
        match &visitor {
            Some(visitor) if visitor.visit().is_err() => return,
            Some(_) => {}
            None => pool.rouse(),
        }
    }
}
