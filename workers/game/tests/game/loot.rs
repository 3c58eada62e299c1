use actorpool_game::{
    LootEntry, LootRange, LootRoll, LootTable, LootTables, RollLoot, Treasury, loot_entry::Gives,
};
use actorpool_worker::{Context, Error, Job, Worker};
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};

use crate::support::{assert_governed, assert_refused, hash};

type Drops = Vec<(String, u32)>;

fn range(min: u32, max: u32) -> Option<LootRange> {
    Some(LootRange { min, max: Some(max) })
}

fn item(name: impl ToString, weight: u32) -> LootEntry {
    LootEntry { gives: Some(Gives::Item(name.to_string())), weight: Some(weight), quantity: None }
}

fn nested(name: impl ToString) -> LootEntry {
    LootEntry { gives: Some(Gives::Table(name.to_string())), ..LootEntry::default() }
}

fn table(name: impl ToString, entries: impl IntoIterator<Item = LootEntry>) -> LootTable {
    LootTable { name: name.to_string(), entries: Vec::from_iter(entries), ..LootTable::default() }
}

fn prepare(tables: impl Into<Vec<LootTable>>) -> Result<Treasury, Error> {
    Treasury::prepare(LootTables { tables: tables.into() }, &Job::unlimited())
}

fn roll(treasury: &Treasury, table: &str, seed: u64, roll_id: u64) -> Drops {
    let roll = LootRoll { table: table.into(), seed, roll_id };
    let loot = RollLoot.run(roll, treasury, &mut (), &Job::unlimited()).unwrap();
    loot.drops.into_iter().map(|drop| (drop.item, drop.quantity)).collect()
}

/// A roll as the manual describes it.
fn reference(tables: &[LootTable], name: &str, words: &mut ChaCha8Rng) -> Drops {
    fn below(words: &mut ChaCha8Rng, bound: u64) -> u64 {
        ((u128::from(words.next_u64()) * u128::from(bound)) >> 64) as u64
    }
    fn pick(words: &mut ChaCha8Rng, range: Option<LootRange>) -> u32 {
        let (min, max) = range.map_or((1, 1), |range| (range.min, range.max.unwrap_or(range.min)));
        if min == max { min } else { min + below(words, u64::from(max - min) + 1) as u32 }
    }
    let table = tables.iter().find(|table| table.name == name).unwrap();
    let mut weights: Vec<u64> =
        table.entries.iter().map(|e| e.weight.unwrap_or(1).into()).collect();
    let mut drops = Vec::new();
    for _ in 0..pick(words, table.draws) {
        let (mut ticket, mut index) = (below(words, weights.iter().sum()), 0);
        while ticket >= weights[index] {
            (ticket, index) = (ticket - weights[index], index + 1);
        }
        if table.no_repeats {
            weights[index] = 0;
        }
        let entry = &table.entries[index];
        match (&entry.gives, pick(words, entry.quantity)) {
            (None, _) | (_, 0) => {}
            (Some(Gives::Item(item)), quantity) => drops.push((item.clone(), quantity)),
            (Some(Gives::Table(inner)), times) => {
                (0..times).for_each(|_| drops.extend(reference(tables, inner, words)));
            }
        }
    }
    drops
}

#[test]
fn rolls_of_random_tables_follow_the_manual() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let tables = [0, 1, 2].map(|number| {
            let heaviest = u32::MAX >> rng.choice([0, 16, 30]).unwrap();
            let mut entries = vec![item("sure", 1)];
            entries.extend((0..rng.usize(..40)).map(|index| {
                let weight = rng.u32(..=heaviest) >> rng.u32(..3);
                match rng.u8(..8) {
                    0 => LootEntry { gives: None, ..item("", weight) },
                    1 if number < 2 => LootEntry {
                        quantity: range(0, 2),
                        weight: Some(weight),
                        ..nested(number + 1)
                    },
                    2 => LootEntry { quantity: range(0, u32::MAX), ..item(index, weight) },
                    _ => item(index, weight),
                }
            }));
            rng.shuffle(&mut entries);
            let most = entries.iter().filter(|entry| entry.weight != Some(0)).count().min(25);
            LootTable {
                draws: range(1, most as u32),
                no_repeats: rng.bool(),
                ..table(number, entries)
            }
        });
        let (seed, roll_id) = (rng.u64(..), rng.u64(..));
        let key = [seed.to_le_bytes(), roll_id.to_le_bytes(), *b"loot\0\0\0\0", [0; 8]];
        let words = &mut ChaCha8Rng::from_seed(key.as_flattened().try_into().unwrap());
        let expected = reference(&tables, "0", words);
        assert_eq!(roll(&prepare(tables).unwrap(), "0", seed, roll_id), expected);
    }
}

#[test]
fn what_a_seed_gives_never_changes() {
    let gold = LootEntry { quantity: range(10, 50), ..item("gold", 3) };
    let gems = table("gems", [item("ruby", 1), item("opal", 4), item("jade", 5)]);
    let treasury = prepare([
        LootTable {
            draws: range(3, 3),
            ..table("chest", [gold, nested("gems"), LootEntry::default()])
        },
        LootTable { draws: range(1, 2), no_repeats: true, ..gems },
    ])
    .unwrap();
    assert_eq!(format!("{:?}", roll(&treasury, "chest", 1, 7)), r#"[("gold", 11), ("gold", 42)]"#);
    let drops = (0..1000).flat_map(|id| roll(&treasury, "chest", u64::MAX - id % 3, id));
    let text = drops.flat_map(|(item, quantity)| format!("{quantity} {item},").into_bytes());
    assert_eq!(hash(text), 0xe98b_2d75_73fe_9152);
}

#[test]
fn chances_match_the_weights_over_seeds_and_over_roll_ids() {
    const ROLLS: u64 = 30_000;
    let weights = [1, 2, 7, 20];
    let entries = weights.iter().enumerate().map(|(index, &weight)| item(index, weight));
    for no_repeats in [false, true] {
        let pairs = LootTable { draws: range(2, 2), no_repeats, ..table("t", entries.clone()) };
        let treasury = prepare([pairs]).unwrap();
        for (seed_step, id_step) in [(1, 0), (0, 1)] {
            let mut counts = [[0.0_f64; 4]; 4];
            for n in 0..ROLLS {
                let drops = roll(&treasury, "t", n * seed_step, n * id_step);
                let [first, second] = [0, 1].map(|i| drops[i].0.parse::<usize>().unwrap());
                counts[first][second] += 1.0;
            }
            let mut chi_square = 0.0;
            for (first, second) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                let [a, b] = [first, second].map(|index| f64::from(weights[index]));
                if no_repeats && first == second {
                    assert_eq!(counts[first][second], 0.0);
                    continue;
                }
                let expected =
                    ROLLS as f64 * a / 30.0 * b / if no_repeats { 30.0 - a } else { 30.0 };
                chi_square += (counts[first][second] - expected).powi(2) / expected;
            }
            // The 99.9th percentiles for 11 and 15 degrees of freedom.
            assert!(chi_square < if no_repeats { 31.3 } else { 37.7 }, "{chi_square}");
        }
    }
}

#[test]
fn the_longest_roll_draws_everything_once_and_can_be_stopped() {
    let entries = (0..100_000).map(|index| item(index, u32::MAX >> (index / 3200)));
    let deck =
        LootTable { draws: range(100_000, 100_000), no_repeats: true, ..table("t", entries) };
    let source = LootTables { tables: vec![deck] };
    assert_governed(300, 4_000_000, |job| Treasury::prepare(source.clone(), job));

    let treasury = prepare(source.tables).unwrap();
    let drawn: std::collections::HashSet<_> = roll(&treasury, "t", 1, 1).into_iter().collect();
    assert_eq!(drawn.len(), 100_000);
    let roll = LootRoll { table: "t".into(), ..LootRoll::default() };
    assert_governed(300, 3_200_000, |job| RollLoot.run(roll.clone(), &treasury, &mut (), job));
}

#[test]
fn nesting_is_limited_to_32_tables_in_any_order() {
    let chain = |depth: usize| {
        let link = move |n| table(n, [if n < depth { nested(n + 1) } else { item("end", 1) }]);
        (1..=depth).map(link)
    };
    assert_eq!(roll(&prepare(Vec::from_iter(chain(32))).unwrap(), "1", 0, 0), [("end".into(), 1)]);
    for tables in [Vec::from_iter(chain(33)), chain(33).rev().collect(), chain(50_000).collect()] {
        assert_refused(prepare(tables), "table \"1\" nests tables more than 32 deep");
    }
}

#[test]
fn bad_tables_and_rolls_are_refused_by_name() {
    let plain = |name| table(name, [item("x", 1)]);
    let often = |name| LootEntry { quantity: range(0, u32::MAX), ..nested(name) };
    for (tables, expected) in [
        (vec![], "the number of tables is 0"),
        (vec![table("a", vec![LootEntry::default(); 1_000_001])], "entries is 1000001"),
        (vec![plain("")], "tables[0].name's length is 0"),
        (vec![plain("a"), plain("a")], "tables[0] and tables[1] are both named \"a\""),
        (vec![table("a", [])], "table \"a\" has a total weight of 0"),
        (vec![table("a", [item("x", 0)])], "total weight of 0"),
        (vec![table("a", [item("x".repeat(257), 1)])], "entries[0].item's length is 257"),
        (vec![table("a", [nested("b")])], "entries[0].table is \"b\", but no table"),
        (vec![table("a", [nested("a")])], "table \"a\" contains itself: a > a"),
        (vec![table("a", [nested("b")]), table("b", [nested("a")])], "itself: a > b > a"),
        (vec![LootTable { draws: range(2, 1), ..plain("a") }], "draws.max is 1, which is less"),
        (vec![LootTable { draws: range(1, 2), no_repeats: true, ..plain("a") }], "only 1 entries"),
        (vec![LootTable { draws: range(0, 100_001), ..plain("a") }], "could make 100001 draws"),
        (
            vec![table("a", [often("b")]), LootTable { draws: range(0, 0), ..plain("b") }],
            "could make",
        ),
    ] {
        assert_refused(prepare(tables), expected);
    }
    let (roll, treasury) =
        (LootRoll { table: "b".into(), ..LootRoll::default() }, prepare([plain("a")]).unwrap());
    assert_refused(RollLoot.run(roll, &treasury, &mut (), &Job::unlimited()), "table is \"b\"");
}
