//! Interleaves rounds, and prints medians beside their targets.

use crate::{
    load::percentile,
    process::{Contender, Server},
};

pub(crate) struct Bench {
    pub rounds: usize,
    pub cores: usize,
    pub missed: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
}

/// One figure from both servers.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub ours: f64,
    pub rayon: f64,
}

impl Bench {
    /// The median of each figure that `round` measures.
    pub(crate) async fn medians<const N: usize>(
        &self,
        round: impl AsyncFn() -> [f64; N],
    ) -> [f64; N] {
        let mut rounds = Vec::new();
        for _ in 0..self.rounds {
            rounds.push(round().await);
        }
        medians(&rounds)
    }

    /// The medians of `round` against each server in turn, freshly started.
    pub(crate) async fn compare<const N: usize>(
        &self,
        round: impl AsyncFn(Contender, &Server) -> [f64; N],
    ) -> [Pair; N] {
        let mut sides = [(Contender::Actorpool, Vec::new()), (Contender::Rayon, Vec::new())];
        for number in 0..self.rounds {
            for turn in 0..2 {
                let (contender, rounds) = &mut sides[(number + turn) % 2];
                rounds.push(round(*contender, &Server::start(*contender, None)).await);
            }
        }
        let [ours, rayon] = sides.map(|(_, rounds)| medians(&rounds));
        std::array::from_fn(|index| Pair { ours: ours[index], rayon: rayon[index] })
    }

    pub(crate) fn print_heading(&self) {
        println!("{} cores; medians of {} interleaved rounds\n", self.cores, self.rounds);
        println!("{:<66}{:>10}{:>10}{:>9}  target", "", "actorpool", "rayon", "ratio");
    }

    /// For a figure of which less is better. The target is for rayon's divided by ours.
    pub(crate) fn times_less(&mut self, label: &str, pair: Pair, times: f64) {
        self.print(label, pair, Some(pair.rayon / pair.ours), Target::AtLeast(times));
    }

    pub(crate) fn times_more(&mut self, label: &str, pair: Pair, times: f64) {
        self.print(label, pair, Some(pair.ours / pair.rayon), Target::AtLeast(times));
    }

    /// The target is for our figure itself.
    pub(crate) fn absolute(&mut self, label: &str, pair: Pair, target: Target) {
        self.print(label, pair, None, target);
    }

    pub(crate) fn alone(&mut self, label: &str, ours: f64, target: Target) {
        self.print(label, Pair { ours, rayon: f64::NAN }, None, target);
    }

    fn print(&mut self, label: &str, pair: Pair, ratio: Option<f64>, target: Target) {
        let judged = ratio.unwrap_or(pair.ours);
        let (met, sign, bound) = match target {
            Target::AtLeast(bound) => (judged >= bound, "≥", bound),
            Target::AtMost(bound) => (judged <= bound, "≤", bound),
        };
        self.missed += usize::from(!met);
        let times = if ratio.is_some() { "×" } else { "" };
        println!(
            "{label:<66}{:>10}{:>10}{:>9}  {sign} {}{times}{}",
            figure(pair.ours),
            figure(pair.rayon),
            figure(ratio.unwrap_or(f64::NAN)) + times,
            (bound * 1e3).round() / 1e3,
            if met { "" } else { "  MISSED" },
        );
    }
}

fn medians<const N: usize>(rounds: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|index| percentile(rounds.iter().map(|round| round[index]), 50))
}

pub(crate) fn figure(value: f64) -> String {
    match value.abs() {
        _ if value.is_nan() => String::new(),
        ..1.0 => format!("{value:.3}"),
        ..100.0 => format!("{value:.2}"),
        _ => format!("{value:.0}"),
    }
}
