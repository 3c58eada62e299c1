//! A plain function.

use actorpool::{Error, Job};

use crate::dungeon::v1::{Attack, Damage};

pub fn damage(attack: Attack, _: &Job) -> Result<Damage, Error> {
    let Attack { power, armor_percent } = attack;
    if armor_percent > 100 {
        return Err(Error::bad_input(format!("armor_percent is {armor_percent}, not 0 to 100")));
    }
    let points = u64::from(power) * u64::from(100 - armor_percent) / 100;
    Ok(Damage { points: points.try_into()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_is_tested_without_a_server() {
        let attack = Attack { power: u32::MAX, armor_percent: 0 };
        assert_eq!(damage(attack, &Job::unlimited()), Ok(Damage { points: u32::MAX }));
    }
}
