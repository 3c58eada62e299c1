//! An actor's children, watches and open requests. A watch or a request sets room aside in its
//! owner's mailbox, so its outcome is never refused and their number is bounded.

use std::sync::Arc;

use actorpool_codec::wire::{Fields, Value};
use actorpool_proto::v1::TerminationReason;
use actorpool_worker::{RequestId, erased::MessageType};
use foldhash::HashMap;

use super::{
    Actor, Ending, Sender,
    alarms::Alarm,
    directory::ActorId,
    letter::{Letter, Subject},
    mailbox::State,
    scope::about_another,
};
use crate::{
    clock::{Moment, Nanos},
    failure::Failure,
    memory::Charge,
};

#[derive(Default)]
pub(super) struct Ties {
    pub children: HashMap<ActorId, Arc<Actor>>,
    /// Each with the room for its notice.
    pub watchers: HashMap<ActorId, (Arc<Actor>, Charge)>,
    watched: HashMap<ActorId, Arc<Actor>>,
    /// The room for each outcome, and when it is due.
    requests: HashMap<RequestId, (Charge, Moment)>,
}

impl State {
    pub(super) fn ties(&mut self) -> &mut Ties {
        self.ties.get_or_insert_default()
    }
}

impl Ties {
    /// Whether it was watching.
    pub(super) fn stop_watching(&mut self, other: ActorId) -> bool {
        self.watched.remove(&other).is_some()
    }
}

/// A message from one actor to another that wants a reply.
pub(crate) struct Request {
    pub(super) from: Arc<Actor>,
    pub(super) deadline: Moment,
    id: RequestId,
}

impl Request {
    /// Sends the requester its outcome, unless it has had one. A reply is field 1 of a message.
    pub(super) fn settle(&self, outcome: Result<(MessageType, Vec<u8>), Failure>) {
        let Some(charge) = self.close() else { return };
        let from = &self.from;
        let fitted = outcome.and_then(|(of, field)| {
            let Some(Ok((_, Value::Bytes(reply)))) = Fields::new(&field, 0..field.len()).next()
            else {
                unreachable!("the turn has encoded the reply");
            };
            if !reply.is_empty() {
                from.actors.check_mailbox(&from.mailbox_memory, reply.len())?;
                charge.grow(reply.len())?;
            }
            Ok((of, Arc::from(&field[reply])))
        });
        let (outcome, bytes) = match fitted {
            Ok((of, bytes)) => (Ok(of), bytes),
            Err(failure) => (Err(about_another(failure)), Arc::default()),
        };
        let subject = Subject::Reply(Box::new((self.id, outcome)));
        from.notify(Letter { subject, bytes, sender: Sender::Teller(None), charge });
    }

    /// Returns the room for the outcome to the first who asks.
    fn close(&self) -> Option<Charge> {
        let (charge, due) = self.from.state.lock().ties().requests.remove(&self.id)?;
        self.from.actors.alarms.cancel(due, self.id.0);
        Some(charge)
    }
}

impl Actor {
    pub(super) fn request(
        self: &Arc<Self>,
        to: &Arc<Self>,
        message: &[u8],
        timeout: Nanos,
    ) -> Result<RequestId, Failure> {
        let (now, alarms) = (Moment::now(), &self.actors.alarms);
        let (id, deadline) = (RequestId(alarms.new_key()), now + timeout);
        let room = self.actors.mailbox_room(&self.mailbox_memory, 0)?;
        self.state.lock().ties().requests.insert(id, (room, deadline));
        let request = Arc::new(Request { from: self.clone(), deadline, id });
        alarms.set(deadline, id.0, Alarm::Request(request.clone()));
        match to.post(message, Sender::Requester(request.clone()), now, None) {
            // Its timeout may have come first, and then that is its one outcome.
            Err(failure) if request.close().is_some() => Err(failure),
            _ => Ok(id),
        }
    }

    pub(super) fn watch(self: &Arc<Self>, other: &Arc<Self>) -> Result<(), Failure> {
        let room = self.actors.mailbox_room(&self.mailbox_memory, 0)?;
        {
            let mut state = self.state.lock();
            let has_ended = state.phase.termination().is_some();
            if has_ended || state.ties().watched.insert(other.id, other.clone()).is_some() {
                return Ok(());
            }
        }
        // `ended` is set before the watchers are taken under this lock, so one of the two is seen.
        let mut state = other.state.lock();
        if other.ended.initialized() {
            drop(state);
            self.hear_of(other, room);
        } else {
            state.ties().watchers.insert(self.id, (self.clone(), room));
        }
        Ok(())
    }

    pub(super) fn hear_of(self: &Arc<Self>, ended: &Arc<Self>, charge: Charge) {
        let (subject, sender) = (Subject::Termination(ended.clone()), Sender::Teller(None));
        self.notify(Letter { subject, bytes: Arc::default(), sender, charge });
    }

    pub(super) fn unwatch(&self, other: &Self) {
        self.state.lock().ties().stop_watching(other.id);
        other.state.lock().ties().watchers.remove(&self.id);
    }

    pub(super) fn adopt(&self, child: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.phase.termination().is_none() {
            state.ties().children.insert(child.id, child.clone());
        } else {
            drop(state);
            child.stop_at_once(Ending::because(TerminationReason::ParentStopped));
        }
    }

    /// Ends its watches and requests, and stops its children.
    pub(super) fn cut_ties(&self, children_ending: &Ending) {
        let (watched, requests, children) = {
            let mut state = self.state.lock();
            let Some(ties) = &mut state.ties else { return };
            let children: Vec<_> = ties.children.values().cloned().collect();
            (std::mem::take(&mut ties.watched), std::mem::take(&mut ties.requests), children)
        };
        watched.values().for_each(|other| self.unwatch(other));
        requests.iter().for_each(|(id, (_, due))| self.actors.alarms.cancel(*due, id.0));
        children.iter().for_each(|child| child.stop(children_ending.clone()));
    }
}
