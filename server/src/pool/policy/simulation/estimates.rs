//! What the estimator makes of odd and old samples.

use super::super::{Estimate, estimate::LIFETIME};
use crate::clock::{MICROSECOND, MILLISECOND, Moment, Nanos, SECOND};

fn after(costs: impl IntoIterator<Item = Nanos>) -> Estimate {
    let mut estimate = Estimate::default();
    costs.into_iter().for_each(|cost| estimate.record(cost, Moment::default()));
    estimate
}

#[test]
fn one_odd_item_does_not_move_the_mean_wherever_it_comes() {
    for odd in 0..20 {
        let costs = (0..20).map(|index| if index == odd { SECOND } else { MICROSECOND });
        assert_eq!(after(costs).mean(Moment::default()), Some(MICROSECOND), "at {odd}");
    }
}

#[test]
fn costly_items_that_keep_coming_count() {
    let costs = (0..1000).map(|index| if index % 4 == 0 { 4 * MILLISECOND } else { 0 });
    let mean = after(costs).mean(Moment::default()).unwrap();
    assert!((800 * MICROSECOND..1200 * MICROSECOND).contains(&mean), "{mean}");
}

#[test]
fn an_estimate_without_new_samples_is_forgotten() {
    let (mut estimate, later) = (after([SECOND; 20]), Moment::default() + LIFETIME);
    assert_eq!(estimate.mean(later), None);
    estimate.record(MICROSECOND, later);
    assert_eq!(estimate.mean(later + SECOND), None);
    assert_eq!(estimate.mean(later), Some(MICROSECOND));
}
