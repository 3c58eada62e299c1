use std::f64::consts::SQRT_2;

use actorpool_proto::game::v1::{Grid, Path, PathQuery, Point};

/// Walks `path` step by step over the `cells` of `grid`, and returns what the walk cost.
///
/// # Errors
/// Says what is wrong unless the path is `reached`, leads from the query's start to its goal by
/// legal moves, turns at every waypoint in between, and has that cost as its `length`.
pub fn replay(grid: &Grid, query: &PathQuery, path: &Path) -> Result<f64, String> {
    let cost = |(x, y): (i64, i64)| {
        let (width, height) = (i64::from(grid.width), i64::from(grid.height));
        let inside = (0..width).contains(&x) && (0..height).contains(&y);
        match inside.then(|| grid.cells[(y * width + x) as usize]) {
            None | Some(0) => Err(format!("the path touches ({x}, {y}), which is not open")),
            Some(cost) => Ok(u64::from(cost)),
        }
    };
    let signed = |point: Point| (i64::from(point.x), i64::from(point.y));

    let (Some(true), [start, rest @ ..]) = (path.reached, &path.waypoints[..]) else {
        return Err(format!("there is no path in {path:?}"));
    };
    if (Some(*start), path.waypoints.last().copied()) != (query.start, query.goal) {
        return Err(format!("{:?} does not join the ends of {query:?}", path.waypoints));
    }

    let (mut x, mut y) = signed(*start);
    cost((x, y))?;
    let (mut straight, mut diagonal, mut last_step) = (0, 0, (0, 0));
    for (to_x, to_y) in rest.iter().copied().map(signed) {
        let steps = (to_x - x).abs().max((to_y - y).abs());
        let (dx, dy) = ((to_x - x).signum(), (to_y - y).signum());
        if steps == 0 || (x + dx * steps, y + dy * steps) != (to_x, to_y) {
            return Err(format!("no one move leads from ({x}, {y}) to ({to_x}, {to_y})"));
        }
        if (dx, dy) == last_step {
            return Err(format!("the waypoint ({x}, {y}) is not a turn"));
        }
        last_step = (dx, dy);
        for _ in 0..steps {
            cost((x + dx, y))?;
            cost((x, y + dy))?;
            (x, y) = (x + dx, y + dy);
            *(if dx == 0 || dy == 0 { &mut straight } else { &mut diagonal }) += cost((x, y))?;
        }
    }

    let walked = straight as f64 + diagonal as f64 * SQRT_2;
    if (walked - path.length).abs() <= 1e-12 * walked {
        Ok(walked)
    } else {
        Err(format!("the path costs {walked}, but its length is {}", path.length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Replays on a map of 4 x 2 with a wall at (2, 1), towards the goal (3, 0).
    fn walk(waypoints: &[(u32, u32)], length: f64) -> Result<f64, String> {
        let grid =
            Grid { width: 4, height: 2, cells: vec![1, 2, 3, 4, 5, 6, 0, 7], ..Grid::default() };
        let waypoints: Vec<_> = waypoints.iter().map(|&(x, y)| Point { x, y }).collect();
        let query = PathQuery {
            start: Some(waypoints[0]),
            goal: Some(Point { x: 3, y: 0 }),
            ..PathQuery::default()
        };
        replay(&grid, &query, &Path { reached: Some(true), length, waypoints })
    }

    #[test]
    fn a_legal_path_costs_the_cells_it_enters() {
        let length = 7.0 + 2.0 * SQRT_2;
        assert_eq!(walk(&[(0, 1), (1, 0), (3, 0)], length), Ok(length));
    }

    #[test]
    fn every_kind_of_wrong_path_is_caught() {
        for (waypoints, complaint) in [
            (&[(0, 1), (3, 1), (3, 0)][..], "(2, 1), which is not open"),
            (&[(1, 1), (2, 0), (3, 0)], "(2, 1), which is not open"),
            (&[(4, 0), (3, 0)], "(4, 0), which is not open"),
            (&[(0, 1), (3, 0)], "no one move"),
            (&[(0, 0), (1, 0), (3, 0)], "not a turn"),
            (&[(0, 0), (2, 0)], "does not join"),
            (&[(0, 0), (3, 0)], "costs 9"),
        ] {
            let error = walk(waypoints, 1.0).unwrap_err();
            assert!(error.contains(complaint), "{waypoints:?}: {error}");
        }
    }
}
