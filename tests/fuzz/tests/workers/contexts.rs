//! Contexts and patches, most of them valid.

use actorpool_fuzz::Choices;
use actorpool_game::{loot_entry::Gives, *};

use crate::inputs::point;

/// Mostly small, but also as long as is allowed, or wide enough for the longest searches.
/// A path index takes most of a case's time, so one map in `indexed` gets one.
pub(crate) fn grid(choices: &mut Choices, indexed: u32) -> Grid {
    let (long, short) = match choices.below(128) {
        127 => (Map::MAX_SIDE - choices.below(70), 1 + choices.below(5)),
        126 => (200 + choices.below(120), 150 + choices.below(120)),
        112.. => (1 + choices.below(140), 1 + choices.below(70)),
        _ => (1 + choices.below(36), 1 + choices.below(18)),
    };
    let (width, height) = if choices.one_in(2) { (short, long) } else { (long, short) };
    let costs = choices.pick(&[[1, 1], [1, 1], [255, 255], [1, 2], [1, 255], [9, 254]]);
    let cells = layer(choices, width, height, costs);
    let opaque = if choices.one_in(6) { layer(choices, width, height, [1, 1]) } else { Vec::new() };
    Grid {
        width,
        height,
        cells,
        opaque,
        skip_path_index: !choices.one_in(indexed),
        rows: Vec::new(),
    }
}

/// A pattern of walls, with rectangles drawn over it.
fn layer(choices: &mut Choices, width: u32, height: u32, costs: [u8; 2]) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(choices.byte().into());
    let (pattern, pitch, share) = (choices.below(6), 2 + choices.below(9), choices.byte() / 2);
    let mut cells = Vec::with_capacity((width * height) as usize);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let [chance, cost, ..] = random.u32(..).to_le_bytes();
        let is_wall = match pattern {
            0 => false,
            1 => chance < share,
            2 => x % pitch == 1 && y % pitch == 1,
            3 => (x % pitch == 0 || y % pitch == 0) && chance > share,
            4 => (x + y) % pitch == 0 && chance > share / 4,
            _ => y % pitch == 1 && x != (y / pitch % 2) * (width - 1),
        };
        cells.push(if is_wall { 0 } else { costs[usize::from(cost % 2)] });
    }
    for _ in 0..choices.below(8) {
        let (left, top) = (choices.below(width), choices.below(height));
        let [across, down] = [width - left, height - top].map(|room| {
            let any = 1 + choices.below(room);
            choices.pick(&[1, room, any]) as usize
        });
        let cost = choices.pick(&[0, 0, costs[0], costs[1]]);
        for row in cells.chunks_mut(width as usize).skip(top as usize).take(down) {
            row[left as usize..][..across].fill(cost);
        }
    }
    cells
}

pub(crate) fn rows(choices: &mut Choices) -> Grid {
    const ODD: [&str; 9] = ["", " ", "\r\n", "\u{feff}", "0", "é", "\0", "😀", ".."];
    let width = 1 + choices.below(9);
    let row = |choices: &mut Choices| {
        let symbols = (0..width).map(|_| match choices.one_in(80) {
            true => choices.pick(&ODD),
            false => choices.pick(&[".", "#", "~", "*", "1", "9"]),
        });
        let row: String = symbols.collect();
        row + if choices.one_in(10) { choices.pick(&ODD) } else { "" }
    };
    let mut rows = choices.list(6, row);
    match (choices.below(32), rows.first_mut()) {
        (28, Some(first)) => first.insert(0, '\u{feff}'),
        (29, Some(first)) => *first = ".".repeat(8190 + choices.below(4) as usize),
        (30, _) => rows.resize(8190 + choices.below(4) as usize, ".".into()),
        (31, _) => rows.push(" ".into()),
        _ => {}
    }
    let [width, height] = [(); 2].map(|()| if choices.one_in(12) { choices.number(9) } else { 0 });
    let [cells, opaque] =
        [(); 2].map(|()| if choices.one_in(20) { choices.list(9, Choices::byte) } else { vec![] });
    Grid { width, height, cells, rows, opaque, skip_path_index: choices.one_in(2) }
}

pub(crate) fn edits(choices: &mut Choices, map: &Map) -> GridEdits {
    let edits = choices.list(6, |choices| {
        let Point { x, y } = point(choices, map);
        let bound = choices.pick(&[1, 2, 257]);
        GridEdit { x, y, cost: choices.number(bound), opaque: choices.maybe(|it| it.one_in(2)) }
    });
    GridEdits { edits }
}

/// A coordinate of a mesh or a ray. Few values make many flat and touching triangles.
pub(crate) fn coordinate(choices: &mut Choices) -> f32 {
    let scale =
        if choices.one_in(8) { choices.pick(&[0.0, -1.0, 1e-40, 1e-18, 2.5e8]) } else { 1.0 };
    (choices.float(4) * scale) as f32
}

pub(crate) fn mesh(choices: &mut Choices) -> TriangleMesh {
    let mut vertices = choices.list(12, |it| [(); 3].map(|()| coordinate(it))).concat();
    let count = vertices.len() as u32 / 3;
    let mut indices = choices.list(12, |it| [(); 3].map(|()| it.number(count))).concat();
    // Copies that coincide, line up or shrink towards a point make the tree deep.
    let (scale, shift) = (choices.pick(&[1.0, 0.5, 0.06, -0.9]), choices.pick(&[0.0, 1.0, 1e-7]));
    let (floats, corners) = (vertices.len(), indices.len());
    for _ in 0..choices.pick(&[0, 0, 2, 9, 9, 200]) {
        (0..floats).for_each(|_| vertices.push(vertices[vertices.len() - floats] * scale + shift));
        (0..corners)
            .for_each(|_| indices.push(indices[indices.len() - corners].wrapping_add(count)));
    }
    TriangleMesh { vertices, indices }
}

pub(crate) fn loot(choices: &mut Choices) -> LootTables {
    let range = |choices: &mut Choices| {
        let bound = choices.pick(&[2, 2, 3, 3, 40, 3000]);
        let min = choices.number(bound);
        LootRange { min, max: choices.maybe(|it| min.wrapping_add(it.number(bound))) }
    };
    let count = if choices.one_in(16) { 31 + choices.below(4) } else { 1 + choices.below(4) };
    let is_chain = count > 30;
    let table = |number: u32| {
        let entry = |choices: &mut Choices| LootEntry {
            gives: match choices.below(8) {
                0 => None,
                6.. if number + 1 < count || choices.one_in(12) => {
                    let inner = number + 1 + choices.below(count - number - 1);
                    Some(Gives::Table((inner % count).to_string()))
                }
                _ => Some(Gives::Item("é".repeat(1 + choices.number(129) as usize % 130))),
            },
            weight: choices
                .maybe(|it| if it.one_in(4) { it.extreme() as u32 } else { it.below(9) }),
            quantity: choices.maybe(range),
        };
        let name = number.to_string();
        if is_chain {
            let gives = (number + 1 < count).then(|| Gives::Table((number + 1).to_string()));
            let entries = vec![LootEntry { gives, ..LootEntry::default() }];
            return LootTable { name, entries, ..LootTable::default() };
        }
        let entries = Vec::from_iter((0..=choices.below(5)).map(|_| entry(choices)));
        let len = entries.len() * choices.pick(&[1, 1, 1, 1, 4, 200]);
        let entries = entries.iter().cycle().take(len).cloned().collect();
        LootTable { name, entries, draws: choices.maybe(range), no_repeats: choices.one_in(4) }
    };
    LootTables { tables: (0..count).map(table).collect() }
}
