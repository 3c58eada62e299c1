use prost::Message;

use crate::*;

/// A kibibyte.
pub const KIB: usize = 1 << 10;
/// A mebibyte.
pub const MIB: usize = 1 << 20;

/// A Dispatch with no context.
pub fn job(worker: &str, input: impl Message) -> DispatchRequest {
    let input = input.encode_to_vec().into();
    DispatchRequest { worker: worker.into(), input, ..Default::default() }
}

/// A ForkJoin with no context.
pub fn batch(worker: &str, items: impl IntoIterator<Item: Message>) -> ForkJoinRequest {
    let items = items.into_iter().map(|item| item.encode_to_vec().into()).collect();
    ForkJoinRequest { worker: worker.into(), items, ..Default::default() }
}

/// A job for a stream, with the default deadline.
pub fn stream_job(id: u64, worker: &str, input: impl Message) -> StreamJob {
    let input = input.encode_to_vec().into();
    StreamJob { id, worker: worker.into(), input, ..Default::default() }
}

/// A Spawn with no context.
pub fn actor(kind: &str, name: &str, props: impl Message) -> SpawnRequest {
    let props = props.encode_to_vec().into();
    SpawnRequest { name: name.into(), kind: kind.into(), props, ..Default::default() }
}

/// The two ways to give a request its context.
pub trait WithContext {
    /// Names a shared context.
    fn on(self, context_id: &str) -> Self;
    /// Carries the context itself.
    fn inline(self, context: &impl Message) -> Self;
}

macro_rules! with_context {
    ($($request:ty),*) => {$(
        impl WithContext for $request {
            fn on(self, context_id: &str) -> Self {
                Self { context_id: context_id.into(), ..self }
            }

            fn inline(self, context: &impl Message) -> Self {
                Self { context: Some(context.encode_to_vec().into()), ..self }
            }
        }
    )*};
}
with_context!(DispatchRequest, ForkJoinRequest, SpawnRequest);

/// A step that only echoes.
pub fn echo(value: u64) -> Step {
    Step { value, ..Step::default() }
}

/// An input for `Probe` that uses this much CPU time.
pub fn spin(micros: u64) -> ProbeRequest {
    ProbeRequest { spin_micros: micros, ..ProbeRequest::default() }
}

/// A step whose echo has `bytes` of padding.
pub fn padded(value: u64, bytes: usize) -> Step {
    Step { reply_bytes: bytes as u32, ..echo(value) }
}

/// A step that is itself a little over `bytes` long.
pub fn heavy(value: u64, bytes: usize) -> Step {
    Step { ballast: vec![0; bytes], ..echo(value) }
}

/// A step that fails with `message`.
pub fn failing(message: &str) -> Step {
    Step { fail: message.into(), ..Step::default() }
}

/// A step that panics with `message`.
pub fn panicking(message: &str) -> Step {
    Step { panic: message.into(), ..Step::default() }
}

/// A context that `step` prepares and that claims `size` bytes.
pub fn table(step: Step, size: usize) -> Table {
    Table { step: Some(step), size: size as u64 }
}

/// A map given as text.
pub fn grid(rows: &[&str]) -> Grid {
    Grid { rows: rows.iter().map(|&row| row.into()).collect(), ..Grid::default() }
}

/// A query for FindPath.
pub fn route(start: (u32, u32), goal: (u32, u32)) -> PathQuery {
    let point = |(x, y)| Some(Point { x, y });
    PathQuery { start: point(start), goal: point(goal), ..PathQuery::default() }
}
