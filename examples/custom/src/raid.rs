//! An actor that spawns children, sends them requests and watches them.

use std::{collections::BTreeMap, time::Duration};

use actorpool::{Actor, ActorRef, Error, Reply, RequestId, Scope, proto::v1::Termination};

use crate::dungeon::v1::{MonsterProps, RaidProps, Score, Strike, Wound};

pub struct Raid {
    alive: BTreeMap<String, ActorRef>,
    dealt: u64,
}

impl Actor for Raid {
    type Props = RaidProps;
    type Message = Strike;
    type Reply = Score;
    type Context = ();

    fn start(props: RaidProps, scope: &Scope<Self>) -> Result<Self, Error> {
        let mut alive = BTreeMap::new();
        for (name, health) in props.monsters {
            let monster = scope.spawn("Monster", &name, &MonsterProps { health })?;
            scope.watch(&monster)?;
            alive.insert(name, monster);
        }
        Ok(Self { alive, dealt: 0 })
    }

    fn handle(&mut self, strike: Strike, scope: &Scope<Self>) -> Result<Score, Error> {
        if !strike.monster.is_empty() {
            let unknown = || Error::bad_input("`monster` names none that is alive");
            let monster = self.alive.get(&strike.monster).ok_or_else(unknown)?;
            scope.request(monster, &Wound { points: strike.points }, Duration::from_secs(5))?;
        }
        Ok(Score { alive: self.alive.keys().cloned().collect(), dealt: self.dealt })
    }

    fn on_reply(&mut self, _: RequestId, reply: Reply, _: &Scope<Self>) -> Result<(), Error> {
        self.dealt += u64::from(reply.decode::<Wound>()?.points);
        Ok(())
    }

    fn on_termination(&mut self, ended: &Termination, scope: &Scope<Self>) -> Result<(), Error> {
        self.alive.retain(|_, monster| monster.name() != ended.name);
        if self.alive.is_empty() {
            scope.stop_self();
        }
        Ok(())
    }
}
