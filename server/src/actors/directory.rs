//! Which actor has which name, and how the last ones ended.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    hash::{BuildHasher, RandomState},
    ops::Bound,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use actorpool_proto::v1::{Termination, TerminationReason};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Actor, Ending};
use crate::failure::{Failure, Overload, quotable};

/// This also bounds how deep children nest.
const MAX_NAME_BYTES: usize = 255;

const REMEMBERED_TERMINATIONS: usize = 4096;

/// A page ends after this many names, however few of them it keeps.
const MAX_SCANNED_NAMES: usize = 4096;

/// A secret hash of the name plus a serial number, so a replica recognises every id that it has
/// given out without remembering any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ActorId(pub(super) u64);

impl fmt::Display for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The actor that a call means. An empty `id` or `kind` matches any.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wanted<'a> {
    pub name: &'a str,
    pub id: &'a str,
    pub kind: &'a str,
}

impl Wanted<'_> {
    fn id(&self) -> Result<Option<ActorId>, Failure> {
        match u64::from_str_radix(self.id, 16) {
            _ if self.id.is_empty() => Ok(None),
            Ok(id) if self.id.len() == 16 => Ok(Some(ActorId(id))),
            _ => Err(Failure::BadInput(format!(
                "actor_id is \"{}\", but Spawn returns 16 hexadecimal digits",
                quotable(self.id.as_bytes())
            ))),
        }
    }
}

pub(crate) struct Directory {
    max_actors: usize,
    hasher: RandomState,
    ids_given: AtomicU64,
    state: Mutex<State>,
    emptied: Notify,
}

#[derive(Default)]
struct State {
    live: BTreeMap<Arc<str>, Arc<Actor>>,
    /// The oldest first, each behind the hash of its name.
    ended: VecDeque<(u64, ActorId, Arc<Termination>)>,
    terminations: BTreeMap<TerminationReason, u64>,
    refuses_callers: bool,
}

impl Directory {
    pub(super) fn new(max_actors: usize) -> Self {
        Self {
            max_actors,
            hasher: RandomState::new(),
            ids_given: AtomicU64::new(0),
            state: Mutex::default(),
            emptied: Notify::new(),
        }
    }

    pub(super) fn new_id(&self, name: &str) -> ActorId {
        ActorId(self.hasher.hash_one(name).wrapping_add(self.ids_given.fetch_add(1, Relaxed)))
    }

    pub(super) fn add(&self, actor: &Arc<Actor>) -> Result<(), Failure> {
        let mut state = self.state.lock();
        if state.refuses_callers && actor.parent.is_none() {
            Err(Failure::ShuttingDown)
        } else if state.live.contains_key(&actor.name) {
            Err(Failure::ActorExists(actor.name.to_string()))
        } else if state.live.len() >= self.max_actors {
            Err(Failure::Overloaded(Overload::Actors(self.max_actors)))
        } else {
            state.live.insert(actor.name.clone(), actor.clone());
            Ok(())
        }
    }

    pub(super) fn remove(&self, actor: &Actor, termination: Arc<Termination>) {
        let name = self.hasher.hash_one(&*actor.name);
        let mut state = self.state.lock();
        state.live.remove(&actor.name);
        *state.terminations.entry(termination.reason()).or_default() += 1;
        if state.ended.len() == REMEMBERED_TERMINATIONS {
            state.ended.pop_front();
        }
        state.ended.push_back((name, actor.id, termination));
        if state.live.is_empty() {
            self.emptied.notify_waiters();
        }
    }

    #[inline]
    pub(crate) fn find(&self, wanted: Wanted) -> Result<Arc<Actor>, Failure> {
        let id = wanted.id()?;
        let found = self.state.lock().live.get(wanted.name).cloned();
        let Some(actor) = found.filter(|actor| id.is_none_or(|id| id == actor.id)) else {
            return Err(self.not_found(wanted));
        };
        let kind = &actor.kind.code.name;
        if !wanted.kind.is_empty() && wanted.kind != kind {
            let (name, expected) = (&actor.name, quotable(wanted.kind.as_bytes()));
            return Err(Failure::BadInput(format!(
                "actor \"{name}\" is of kind {kind}, not {expected}"
            )));
        }
        Ok(actor)
    }

    #[cold]
    fn not_found(&self, wanted: Wanted) -> Failure {
        let name = quotable(wanted.name.as_bytes());
        match self.termination(wanted) {
            _ if name.is_empty() => Failure::bad_input("give the actor's `name`"),
            Some(ended) => Ending::failure(&name, &ended.message),
            None => Failure::ActorNotFound(format!(
                "no actor on this replica has the name \"{name}\"{}; an actor is called at the \
                 `address` that its Spawn returned",
                if wanted.id.is_empty() { "" } else { " and that actor_id" }
            )),
        }
    }

    /// How an actor ended that is not live, if it ever was here.
    pub(crate) fn termination(&self, wanted: Wanted) -> Option<Arc<Termination>> {
        if wanted.name.len() > MAX_NAME_BYTES {
            return None;
        }
        let (name, id) = (self.hasher.hash_one(wanted.name), wanted.id().ok()?);
        let state = self.state.lock();
        let mut ended = state.ended.iter().rev();
        match ended.find(|ended| ended.0 == name && id.is_none_or(|id| id == ended.1)) {
            Some((.., termination)) => Some(termination.clone()),
            None => id
                .filter(|id| id.0.wrapping_sub(name) < self.ids_given.load(Relaxed))
                .map(|id| Ending::because(TerminationReason::Forgotten).of(wanted.name, id)),
        }
    }

    /// Up to `size` actors that `keep` accepts, and the name after which the next page starts.
    pub(crate) fn page(
        &self,
        prefix: &str,
        after: &str,
        size: usize,
        keep: impl Fn(&Actor) -> bool,
    ) -> (Vec<Arc<Actor>>, Option<Arc<str>>) {
        let start = if after < prefix { Bound::Included(prefix) } else { Bound::Excluded(after) };
        let state = self.state.lock();
        let names = state.live.range::<str, _>((start, Bound::Unbounded));
        let (mut page, mut last) = (Vec::new(), None::<&Arc<str>>);
        for (scanned, (name, actor)) in names.take_while(|it| it.0.starts_with(prefix)).enumerate()
        {
            if page.len() == size || scanned == MAX_SCANNED_NAMES {
                return (page, last.cloned());
            }
            page.extend(keep(actor).then(|| actor.clone()));
            last = Some(name);
        }
        (page, None)
    }

    pub(super) fn all(&self) -> Vec<Arc<Actor>> {
        self.state.lock().live.values().cloned().collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.state.lock().live.len()
    }

    /// The actors that have ended, by reason.
    pub(crate) fn terminations(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        let counts = self.state.lock().terminations.clone().into_iter();
        counts.map(|(why, count)| {
            (why.as_str_name().trim_start_matches("TERMINATION_REASON_"), count)
        })
    }

    /// From now on only actors may spawn.
    pub(crate) fn refuse_callers(&self) {
        self.state.lock().refuses_callers = true;
    }

    pub(crate) async fn until_empty(&self) {
        let emptied = self.emptied.notified();
        if self.len() > 0 {
            emptied.await;
        }
    }
}

/// Checks the name that a caller or a parent chose. `full_len` includes the names of its parents.
pub(crate) fn check_name(name: &str, full_len: usize) -> Result<(), Failure> {
    let fault = match () {
        () if name.is_empty() => "is empty".into(),
        () if full_len > MAX_NAME_BYTES => format!("makes a name of over {MAX_NAME_BYTES} bytes"),
        () if name.contains('/') => "holds a slash, which marks the names of children".into(),
        () if name.contains(char::is_control) => "holds a control character".into(),
        () => return Ok(()),
    };
    Err(Failure::BadInput(format!("the `name` \"{}\" {fault}", quotable(name.as_bytes()))))
}
