//! Refuses props and ticks that are malformed.

use actorpool_worker::{Error, ErrorKind};

use super::{Referee, Updates};
use crate::{
    MoveRules, PlayerMoves, RefereeProps, RefereeTick,
    moves::{
        Player,
        input::{check_rules, check_samples, check_speed},
    },
    pace::Pacer,
    refuse::{refuse, within},
};

const DEFAULT_GAP_MILLIS: u32 = 500;

/// The rules and `max_gap_millis`.
pub(super) fn props(props: RefereeProps) -> Result<(MoveRules, u32), Error> {
    let Some(rules) = props.rules else { refuse!("rules is missing") };
    check_rules(&rules)?;
    let gap = within("max_gap_millis", props.max_gap_millis, 0..=Referee::MAX_GAP_MILLIS)?;
    Ok((rules, if gap == 0 { DEFAULT_GAP_MILLIS } else { gap }))
}

impl Referee {
    /// The most players in a match, and in each list of a tick.
    pub const MAX_PLAYERS: usize = 4096;
    /// The longest name of a player.
    pub const MAX_NAME_BYTES: usize = 64;
    /// The most samples in a tick.
    pub const MAX_SAMPLES: usize = 100_000;
    /// The most that `max_gap_millis` may be.
    pub const MAX_GAP_MILLIS: u32 = 60_000;
    /// The most maps that are kept besides the current one.
    pub const MAX_EARLIER_MAPS: usize = 32;

    /// Gives the present state of the tick's players.
    pub(super) fn check<'t>(
        &self,
        tick: &'t RefereeTick,
        pace: &mut Pacer,
    ) -> Result<Updates<'t>, Error> {
        let samples = tick.players.iter().map(|moves| moves.samples.len()).sum();
        for (field, count, most) in [
            ("players", tick.players.len(), Self::MAX_PLAYERS),
            ("leave", tick.leave.len(), Self::MAX_PLAYERS),
            ("samples", samples, Self::MAX_SAMPLES),
        ] {
            if count > most {
                refuse!("the tick has {count} entries in {field}; give at most {most}");
            }
        }
        let mut players = Updates::new();
        for (index, moves) in tick.players.iter().enumerate() {
            let name = moves.player.as_str();
            let player = self.players.get(name).copied();
            check_moves(moves, player, pace).map_err(|error| match error.kind() {
                ErrorKind::BadInput => Error::bad_input(format_args!("players[{index}].{error}")),
                _ => error,
            })?;
            if players.insert(name, player).is_some() {
                refuse!("players[{index}].player repeats {name:?}; give each player one entry");
            }
        }
        Ok(players)
    }
}

fn check_moves(moves: &PlayerMoves, player: Option<Player>, pace: &mut Pacer) -> Result<(), Error> {
    pace.spend(300)?;
    within("player's length in bytes", moves.player.len(), 1..=Referee::MAX_NAME_BYTES)?;
    moves.max_speed.map_or(Ok(()), |speed| check_speed("max_speed", speed))?;
    check_samples(&moves.samples, player, pace)
}
