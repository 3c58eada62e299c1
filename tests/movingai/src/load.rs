use std::{env, error::Error, fs, path::Path};

use actorpool_proto::game::v1::{Grid, PathQuery, Point};

/// The environment variable that names the folder of `.map` and `.map.scen` files.
pub const DIR_VARIABLE: &str = "MOVINGAI_DIR";

/// A map and its queries.
pub struct Benchmark {
    /// The file's name without `.map`.
    pub name: String,
    /// The map as `width`, `height` and `cells`. Every open cell costs 1.
    pub grid: Grid,
    /// Never empty.
    pub scenarios: Vec<Scenario>,
}

/// A query whose goal can be reached.
#[derive(Debug, Clone, Copy)]
pub struct Scenario {
    /// The start and the goal.
    pub query: PathQuery,
    /// The length of a shortest path, rounded.
    pub length: f64,
}

impl Scenario {
    /// Whether `length` is the shortest, allowing for the rounding in the files.
    pub fn is_optimal(&self, length: f64) -> bool {
        (length - self.length).abs() <= f64::max(0.006, 1e-5 * self.length)
    }
}

/// Reads every map in the folder named by `MOVINGAI_DIR`, in order of name.
///
/// # Panics
/// If the variable is unset or empty, the folder holds no map, or a file cannot be read.
pub fn load() -> Vec<Benchmark> {
    let folder = env::var_os(DIR_VARIABLE).filter(|folder| !folder.is_empty());
    let Some(folder) = folder else {
        panic!(
            "set {DIR_VARIABLE} to a folder of .map and .map.scen files \
             from https://movingai.com/benchmarks/"
        );
    };
    read_folder(folder.as_ref())
        .unwrap_or_else(|error| panic!("{DIR_VARIABLE}={}: {error}", folder.display()))
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn read_folder(folder: &Path) -> Result<Vec<Benchmark>> {
    let mut benchmarks = Vec::new();
    for entry in fs::read_dir(folder)? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".map") {
            benchmarks.push(Benchmark {
                name: name.to_owned(),
                grid: read(folder, &format!("{name}.map"), parse_map)?,
                scenarios: read(folder, &format!("{name}.map.scen"), parse_scenarios)?,
            });
        }
    }
    if benchmarks.is_empty() {
        return Err("the folder holds no .map file".into());
    }
    benchmarks.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(benchmarks)
}

fn read<T>(folder: &Path, file: &str, parse: fn(&str) -> Result<T>) -> Result<T> {
    let parsed = || parse(&fs::read_to_string(folder.join(file))?);
    parsed().map_err(|error| format!("{file}: {error}").into())
}

fn parse_map(text: &str) -> Result<Grid> {
    let words: Vec<_> = text.split_whitespace().collect();
    let ["type", _, "height", height, "width", width, "map", rows @ ..] = &words[..] else {
        return Err("the header is not type, height, width, map".into());
    };
    let (width, height) = (width.parse()?, height.parse()?);
    if rows.len() != height as usize || rows.iter().any(|row| row.len() != width as usize) {
        return Err(format!("the rows do not make a map of {width} x {height}").into());
    }
    let cells = rows.concat().bytes().map(|symbol| b".GS".contains(&symbol).into()).collect();
    Ok(Grid { width, height, cells, ..Grid::default() })
}

fn parse_scenarios(text: &str) -> Result<Vec<Scenario>> {
    let point = |x: &str, y: &str| Result::Ok(Some(Point { x: x.parse()?, y: y.parse()? }));
    let mut scenarios = Vec::new();
    for line in text.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["version", _] => {}
            [_bucket, _map, _width, _height, start_x, start_y, goal_x, goal_y, length] => {
                let (start, goal) = (point(start_x, start_y)?, point(goal_x, goal_y)?);
                let query = PathQuery { start, goal, ..PathQuery::default() };
                scenarios.push(Scenario { query, length: length.parse()? });
            }
            _ => return Err(format!("{line:?} is not a scenario").into()),
        }
    }
    if scenarios.is_empty() {
        return Err("the file holds no scenario".into());
    }
    Ok(scenarios)
}
