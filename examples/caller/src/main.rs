//! A game loop that plans its guards' paths on actorpool, and opens a door half-way.
//!
//! `cargo run -p example-caller -- [TARGETS] [TICK_MILLIS]`

use std::{error::Error, thread::sleep, time::Duration};

use actorpool_client::{Background, Client, proto::game::v1::*};

const SETUP: Duration = Duration::from_secs(5);
const ROWS: [&str; 3] = ["..#..", "..#..", "....."];

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let targets = arguments.next().unwrap_or("localhost:50051".into());
    let tick = Duration::from_millis(arguments.next().map_or(Ok(33), |millis| millis.parse())?);

    let background = Background::start()?;
    let client = background.wait(Client::connect(targets))?;
    let paths = background.wait(client.worker::<PathQuery, Path>("FindPath"))?;
    // While we hold `map`, the client gives it to any replica that answers CONTEXT_NOT_FOUND.
    let grid = Grid { rows: ROWS.map(Into::into).into(), ..Grid::default() };
    let mut map = background.wait(paths.share_context(&grid, SETUP))?;

    let point = |x, y| Some(Point { x, y });
    let guards = [0, 1, 2].map(|y| PathQuery {
        start: point(0, y),
        goal: point(4, 0),
        ..Default::default()
    });
    let door = GridEdits { edits: vec![GridEdit { x: 2, y: 0, cost: 1, ..Default::default() }] };
    let mut opening = None;
    for number in 0..8 {
        if number == 3 {
            opening = Some(background.submit(map.patch(&door, SETUP)));
        }
        let mut planning = background.submit(paths.on(&map).fork_join(&guards, tick));
        sleep(tick); // The game's own work.

        match planning.poll() {
            Some(Ok(routes)) => {
                println!("tick {number}: the first guard walks {:.1}", routes[0].length)
            }
            Some(Err(error)) => println!("tick {number}: the guards keep their paths: {error}"),
            None => println!("tick {number}: the guards keep their paths"),
        }
        if let Some(opened) = opening.as_mut().and_then(|opening| opening.poll()) {
            map = opened?;
        }
    }
    Ok(())
}
