//! Judges the moves of a whole match.

mod allowance;
mod history;
mod input;

use std::collections::BTreeMap;

use actorpool_worker::{Actor, Error, Job, Scope};

use self::{
    allowance::Allowance,
    history::{History, Timeline},
};
use crate::{
    Map, MoveRules, MoveViolation, PlayerMoves, PlayerVerdict, RefereeProps, RefereeRuling,
    RefereeTick,
    moves::{Judge, Player},
    pace::Pacer,
    refuse::refuse,
};

/// Remembers each player's movement state for one match, follows the changes to its [`Map`], and
/// judges new positions as [`CheckMoves`](crate::CheckMoves) does.
pub struct Referee {
    rules: MoveRules,
    /// Unlike a hash table, it gives memory back as players leave.
    players: BTreeMap<Box<str>, Player>,
    history: History,
}

/// The new state of each player that a tick names, or `None` for one who is not in the match.
type Updates<'a> = BTreeMap<&'a str, Option<Player>>;

impl Actor for Referee {
    type Props = RefereeProps;
    type Message = RefereeTick;
    type Reply = RefereeRuling;
    type Context = Map;

    fn start(props: RefereeProps, scope: &Scope<Self>) -> Result<Self, Error> {
        let (rules, max_gap_millis) = input::props(props)?;
        scope.hold(Self::size(0))?;
        let history = History::new(scope.context(), rules.lag_millis, max_gap_millis);
        Ok(Self { rules, players: BTreeMap::new(), history })
    }

    fn handle(&mut self, tick: RefereeTick, scope: &Scope<Self>) -> Result<RefereeRuling, Error> {
        self.rule(&tick, scope).or_else(|refusal| {
            if tick.change.is_some() {
                scope.switch_context(&self.history.current().id())?;
            }
            Err(refusal)
        })
    }
}

impl Referee {
    /// Changes the state only after the last step that can fail.
    fn rule(&mut self, tick: &RefereeTick, scope: &Scope<Self>) -> Result<RefereeRuling, Error> {
        let allowance = Allowance::new(scope.job());
        let mut pace = Pacer::new(&Job::new(&allowance));
        let mut updates = self.check(tick, &mut pace)?;
        let next = tick.change.as_ref().map(|it| self.history.apply(it, scope)).transpose()?;

        let (timeline, mut judge) = (self.history.timeline(next.as_ref()), Judge::new(pace));
        let mut verdicts = Vec::with_capacity(tick.players.len());
        for moves in &tick.players {
            let player = updates.entry(&moves.player).or_default();
            verdicts.push(self.verdict(moves, player, &timeline, &mut judge)?);
        }
        updates.extend(tick.leave.iter().map(|name| (name.as_str(), None)));
        self.make_room(&updates, scope)?;

        for (name, update) in updates {
            match (update, self.players.get_mut(name)) {
                (Some(update), Some(player)) => *player = update,
                (Some(update), None) => _ = self.players.insert(name.into(), update),
                (None, _) => _ = self.players.remove(name),
            }
        }
        let latest = tick.players.iter().filter_map(|moves| moves.samples.last());
        self.history.advance(next, latest.map(|sample| sample.time_millis).max());
        let (context_id, player_count) = (self.history.current().id(), self.players.len() as u32);
        Ok(RefereeRuling { verdicts, context_id, player_count })
    }

    fn verdict(
        &self,
        moves: &PlayerMoves,
        player: &mut Option<Player>,
        timeline: &Timeline,
        judge: &mut Judge,
    ) -> Result<PlayerVerdict, Error> {
        let max_speed = moves.max_speed.unwrap_or(self.rules.max_speed);
        let rules = MoveRules { max_speed, ..self.rules };
        let (was_unknown, mut violations, mut done) = (player.is_none(), Vec::new(), 0);
        // Where the game places a player holds, whatever the player did before.
        for run in moves.samples.chunk_by(|_, next| !next.teleport_granted) {
            let found = judge.follow(&rules, player, run, |from, to| timeline.during(from, to))?;
            violations.extend(found.map(|it| MoveViolation { index: done + it.index, ..it }));
            done += run.len() as u32;
        }
        Ok(PlayerVerdict {
            player: moves.player.clone(),
            valid: Some(violations.is_empty()),
            violations,
            state: player.map(Into::into),
            joined: was_unknown && player.is_some(),
        })
    }

    fn make_room(&self, updates: &Updates, scope: &Scope<Self>) -> Result<(), Error> {
        let staying = updates.values().flatten().count();
        let known = updates.keys().filter(|&&name| self.players.contains_key(name)).count();
        let (count, most) = (self.players.len() + staying - known, Self::MAX_PLAYERS);
        if count > most {
            refuse!("the match would have {count} players; at most {most} fit, so let some leave");
        }
        if staying == known { Ok(()) } else { scope.hold(Self::size(count)) }
    }

    /// A tree has a first node of 11 entries, and its others are at least 5/11 full.
    fn size(players: usize) -> usize {
        let entry = size_of::<(Box<str>, Player)>();
        History::MAX_BYTES + 12 * entry + players * (entry * 5 / 2 + Self::MAX_NAME_BYTES)
    }
}
