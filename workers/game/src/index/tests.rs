//! Only large maps need landmarks, so these tests put them on small ones.

use actorpool_worker::{Context, Job};
use fastrand::Rng;

use super::{Budget, Crossing, Landmarks};
use crate::{Grid, Map, PathQuery, Point, Search, map::PathIndex};

#[test]
fn landmarks_give_the_lengths_of_a_plain_search() {
    let (rng, search, job) = (&mut Rng::with_seed(1), &mut Search::default(), &Job::unlimited());
    for _ in 0..80 {
        let (width, height, walls) = (rng.u32(12..90), rng.u32(12..90), rng.u8(25..115));
        let cells = (0..width * height).map(|_| u8::from(rng.u8(..) >= walls)).collect();
        let grid = Grid { width, height, cells, ..Grid::default() };
        let bare = Map::prepare(Grid { skip_path_index: true, ..grid.clone() }, job).unwrap();
        let mut map = Map::prepare(grid.clone(), job).unwrap();
        let PathIndex::Corners(index) = &mut map.path_index else { panic!("no index: {grid:?}") };
        let (across, down, budget) = (width as i16, height as i16, &mut Budget::new(job));
        let landmarks = Landmarks::new(&index.graph, &index.corners, across, down, budget);
        index.crossing = Crossing::Landmarks(landmarks.unwrap());

        for _ in 0..200 {
            let [start, goal] =
                [(); 2].map(|()| Some(Point { x: rng.u32(..width), y: rng.u32(..height) }));
            let query = PathQuery { start, goal, ..PathQuery::default() };
            let path = search.answer(&map, query, job).unwrap();
            assert_eq!(path.length, search.answer(&bare, query, job).unwrap().length, "{query:?}");
            if path.reached() {
                movingai::replay(&grid, &query, &path).unwrap();
            }
        }
    }
}
