//! Ratios beside their targets.

/// So small that a search is mostly fixed costs.
const TINY_MAP: &str = "arena";

pub(crate) fn judged(ratio: f64, target: f64) -> String {
    let verdict = if ratio >= target { "met" } else { "MISSED" };
    format!("{ratio:.2}x (target {target}x: {verdict})")
}

pub(crate) fn print_mean(label: &str, ratios: impl IntoIterator<Item = f64>, target: f64) {
    println!("Geometric mean, {label}: {}", judged(geometric_mean(ratios), target));
}

/// Judges the mean over all maps. The mean without the tiny one stands beside it.
pub(crate) fn print_mean_of_maps(ratios: &[(&str, f64)], target: f64) {
    let all = geometric_mean(ratios.iter().map(|&(_, ratio)| ratio));
    print!("Geometric mean, all {} maps: {}", ratios.len(), judged(all, target));
    let others = ratios.iter().filter(|(map, _)| !map.starts_with(TINY_MAP));
    if others.clone().count() < ratios.len() {
        print!("; without {TINY_MAP}: {:.2}x", geometric_mean(others.map(|&(_, ratio)| ratio)));
    }
    println!();
}

fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<_> = ratios.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}
