//! Checks a [`Grid`] as a caller sent it.

use actorpool_worker::{Error, Job};

use crate::{
    Grid, Map,
    refuse::{refuse, within},
};

/// Returns the same map with its `width`, `height` and `cells` all set and in agreement.
/// `opaque` is empty or as long as `cells`.
pub(super) fn into_cells(grid: Grid, job: &Job) -> Result<Grid, Error> {
    let grid = match (grid.cells.is_empty(), grid.rows.is_empty()) {
        (false, true) => grid,
        (true, false) => parse_rows(grid, job)?,
        (false, false) => refuse!("the grid has both cells and rows; give only one"),
        (true, true) => refuse!("the grid has neither cells nor rows; give one"),
    };
    let (width, height) = (grid.width as usize, grid.height as usize);
    let needed = area([("width", width), ("height", height)])?;
    for (name, given) in [("cells", grid.cells.len()), ("opaque", grid.opaque.len())] {
        if given != 0 && given != needed {
            refuse!("{name} has {given} bytes, but width {width} x height {height} needs {needed}");
        }
    }
    Ok(grid)
}

/// Checks the width and the height, each with its name.
fn area(sides: [(&str, usize); 2]) -> Result<usize, Error> {
    let [width, height] = sides.map(|(name, side)| within(name, side, 1..=Map::MAX_SIDE as usize));
    let (width, height) = (width?, height?);
    if width * height > Map::MAX_CELLS {
        refuse!("width {width} x height {height} is more than {} cells", Map::MAX_CELLS);
    }
    Ok(width * height)
}

fn parse_rows(grid: Grid, job: &Job) -> Result<Grid, Error> {
    // Editors leave a byte order mark, white space after rows, and blank lines at the end.
    let row = |y: usize| {
        let text = grid.rows[y].trim_ascii_end();
        if y == 0 { text.trim_start_matches('\u{feff}') } else { text }
    };
    let Some(last) = (0..grid.rows.len()).rfind(|&y| !row(y).is_empty()) else {
        refuse!("rows are all blank");
    };
    let (width, height) = (row(0).chars().count(), last + 1);
    let sides = [("the length of rows[0]", width), ("the number of rows", height)];
    let area = area(sides)?;
    for ((field, stated), (name, found)) in
        [("width", grid.width), ("height", grid.height)].into_iter().zip(sides)
    {
        if stated != 0 && stated as usize != found {
            refuse!("{field} is {stated}, but {name} is {found}; correct it or leave it out");
        }
    }
    // Reserving evicts other contexts, so it waits until the rows are known to be that large.
    if let Some(y) = (0..height).find(|&y| row(y).len() != width) {
        return Err(explain(row(y), y, width));
    }

    job.reserve(area)?;
    let mut cells = Vec::with_capacity(area);
    let mut has_sight_symbols = false;
    for y in 0..height {
        job.checkpoint()?;
        let row = row(y);
        has_sight_symbols |= row.contains('~') || row.contains('*');
        cells.extend(row.bytes().map(cost_of));
        // A loop with no early exit is vectorized.
        if cells[y * width..].iter().copied().max() == Some(UNKNOWN) {
            return Err(explain(row, y, width));
        }
    }

    let mut opaque = grid.opaque;
    if has_sight_symbols && opaque.is_empty() {
        job.reserve(cells.len())?;
        opaque.reserve_exact(cells.len());
        for y in 0..height {
            job.checkpoint()?;
            opaque.extend(row(y).bytes().map(|symbol| u8::from(matches!(symbol, b'#' | b'*'))));
        }
    }
    let (width, height) = (width as u32, height as u32);
    Ok(Grid { width, height, cells, rows: Vec::new(), opaque, ..grid })
}

const UNKNOWN: u8 = u8::MAX;

fn cost_of(symbol: u8) -> u8 {
    let digit = if matches!(symbol, b'1'..=b'9') { symbol - b'0' } else { UNKNOWN };
    let open = if matches!(symbol, b'.' | b'*') { 1 } else { digit };
    if matches!(symbol, b'#' | b'~') { 0 } else { open }
}

#[cold]
fn explain(row: &str, y: usize, width: usize) -> Error {
    // All before the first unknown byte is ASCII, so its offset is also its column.
    let unknown = row.bytes().take(width + 1).position(|symbol| cost_of(symbol) == UNKNOWN);
    Error::bad_input(match unknown.and_then(|x| Some((x, row[x..].chars().next()?))) {
        Some((x, symbol)) => format!(
            "rows[{y}] has {symbol:?} at column {x}; \
             use '#' for a wall, '.' or '1' to '9' for a cost, '~' for water or '*' for a bush"
        ),
        None => format!("rows[{y}] has {} cells, but rows[0] has {width}", row.chars().count()),
    })
}
