//! Judges one step after another.

use actorpool_worker::Error;

use super::{
    detour::Detours,
    ground::Ground,
    spot::{self, Spot},
};
use crate::{Map, MoveFault, MoveRules, MoveSample, MoveState, MoveViolation, Point, pace::Pacer};

/// A [`MoveState`] that has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Player {
    pub(super) last: MoveSample,
    pub(super) cell: Point,
    /// How much longer the moves so far take at full speed than the clock says. It never falls
    /// below 0, so standing still saves up nothing beyond the one allowance.
    pub(super) lead_millis: f64,
}

impl From<Player> for MoveState {
    fn from(Player { last, cell, lead_millis }: Player) -> Self {
        Self { last: Some(last), cell: Some(cell), lead_millis }
    }
}

/// Judges any number of traces, whose rules and samples have been checked.
pub(crate) struct Judge<'a> {
    detours: Detours,
    pace: Pacer<'a>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(pace: Pacer<'a>) -> Self {
        Self { detours: Detours::default(), pace }
    }

    /// Moves `player` along `samples`, up to the first bad one. `maps` is given the times at which
    /// a step starts and ends, and answers with the latest map for it and any earlier ones.
    pub(crate) fn follow<'m>(
        &mut self,
        rules: &MoveRules,
        player: &mut Option<Player>,
        samples: &[MoveSample],
        maps: impl Fn(u64, u64) -> (&'m Map, &'m [&'m Map]),
    ) -> Result<Option<MoveViolation>, Error> {
        for (index, &sample) in (0..).zip(samples) {
            let start = player.filter(|_| !sample.teleport_granted).map_or(sample, |it| it.last);
            let (map, earlier) = maps(start.time_millis, sample.time_millis);
            let ground = Ground { map, earlier, footing: player.map(|player| player.cell) };
            match self.step(rules, &ground, *player, sample)? {
                Ok(moved) => *player = Some(moved),
                Err(violation) => return Ok(Some(MoveViolation { index, ..violation })),
            }
        }
        Ok(None)
    }

    fn step(
        &mut self,
        rules: &MoveRules,
        ground: &Ground,
        player: Option<Player>,
        sample: MoveSample,
    ) -> Result<Result<Player, MoveViolation>, Error> {
        self.pace.spend(40)?;
        let cells_per_milli = rules.max_speed / 1000.0;
        // Times are rounded to whole milliseconds.
        let max_lead = f64::from(rules.lag_millis) + 1.0;
        let (last, lead) = player.map_or((sample, 0.0), |player| (player.last, player.lead_millis));
        let elapsed = (sample.time_millis - last.time_millis) as f64;
        let (across, down) = (sample.x - last.x, sample.y - last.y);
        // `hypot` differs between platforms, and `sqrt` does not.
        let distance = (across * across + down * down).sqrt();
        let allowed = (elapsed + (max_lead - lead).max(0.0)) * cells_per_milli;

        let broken = |fault: MoveFault| {
            Ok(Err(MoveViolation { index: 0, fault: fault.into(), distance, allowed }))
        };
        let moved = |cell, length: f64| {
            let lead_millis = (lead + length / cells_per_milli - elapsed).max(0.0);
            Ok(Ok(Player { last: sample, cell, lead_millis }))
        };

        let mut cells = spot::cells_touched(sample, ground.map).peekable();
        if cells.peek().is_none() {
            return broken(MoveFault::OffMap);
        }
        let mut cells = cells.filter(|&cell| ground.is_open(cell)).peekable();
        let Some(&any) = cells.peek() else { return broken(MoveFault::InWall) };
        let Some(player) = player.filter(|_| !sample.teleport_granted) else {
            let own = Point { x: sample.x as u32, y: sample.y as u32 };
            return moved(cells.find(|&cell| cell == own).unwrap_or(any), 0.0);
        };
        if distance > (elapsed + max_lead) * cells_per_milli {
            return broken(MoveFault::Teleport);
        }
        if distance > allowed {
            return broken(MoveFault::TooFast);
        }

        let (from, ends) =
            (Spot::within(player.cell, last), cells.map(|cell| Spot::within(cell, sample)));
        match self.nearest(ground, from, ends, allowed)? {
            Some((cell, way)) => moved(cell, way.max(distance)),
            None => broken(MoveFault::ThroughWall),
        }
    }

    /// The cell of the nearest end within `limit`, and the length of the way round walls to it, or
    /// 0 if there are none. Ends can lie on both sides of two walls that meet at a corner.
    fn nearest(
        &mut self,
        ground: &Ground,
        from: Spot,
        ends: impl Iterator<Item = Spot>,
        mut limit: f64,
    ) -> Result<Option<(Point, f64)>, Error> {
        let mut hidden = Vec::new();
        for to in ends {
            if from.reaches(to, ground, &mut self.pace)? {
                return Ok(Some((to.cell(), 0.0)));
            }
            hidden.push(to);
        }
        // Ends that are joined by the edges of their cells are one place, and need one search.
        if !matches!(hidden[..], [a, b] if a.cell().x != b.cell().x && a.cell().y != b.cell().y) {
            hidden.truncate(1);
        }
        let mut nearest = None;
        for to in hidden {
            if let Some(way) = self.detours.shortest(ground, from, to, limit, &mut self.pace)? {
                (nearest, limit) = (Some((to.cell(), way)), way);
            }
        }
        Ok(nearest)
    }
}
