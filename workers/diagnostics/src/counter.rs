use std::time::Duration;

use actorpool_worker::{Actor, Error, Scope};

use crate::{CounterMessage, CounterProps, CounterReply, probe::spin};

/// Keeps a total, or misbehaves on request.
pub struct Counter {
    total: i64,
}

impl Actor for Counter {
    type Props = CounterProps;
    type Message = CounterMessage;
    type Reply = CounterReply;
    type Context = ();

    fn start(props: CounterProps, _: &Scope<Self>) -> Result<Self, Error> {
        Ok(Self { total: props.start })
    }

    fn handle(
        &mut self,
        message: CounterMessage,
        scope: &Scope<Self>,
    ) -> Result<CounterReply, Error> {
        if message.spin_micros > 0 {
            spin(Duration::from_micros(message.spin_micros), &scope.job())?;
        }
        assert!(!message.panic, "the counter was asked to panic");
        if message.fail {
            return Err(Error::failed("the counter was asked to fail"));
        }
        let overflow = || Error::bad_input("`add` takes the total beyond 64 bits");
        self.total = self.total.checked_add(message.add).ok_or_else(overflow)?;
        Ok(CounterReply { total: self.total })
    }
}
