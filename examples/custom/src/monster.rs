//! The smallest actor: a number that lives between calls.

use actorpool::{Actor, Error, Scope};

use crate::dungeon::v1::{MonsterProps, Wound};

pub struct Monster {
    health: u32,
}

impl Actor for Monster {
    type Props = MonsterProps;
    type Message = Wound;
    type Reply = Wound;
    type Context = ();

    fn start(props: MonsterProps, _: &Scope<Self>) -> Result<Self, Error> {
        if props.health == 0 {
            return Err(Error::bad_input("health is 0, not 1 or more"));
        }
        Ok(Self { health: props.health })
    }

    fn handle(&mut self, wound: Wound, scope: &Scope<Self>) -> Result<Wound, Error> {
        let points = wound.points.min(self.health);
        self.health -= points;
        if self.health == 0 {
            scope.stop_self();
        }
        Ok(Wound { points })
    }
}
