//! An index that finds shortest paths on a uniform map with almost no search.
//!
//! A shortest path bends only round the [`corners`] of walls, so a graph of those is enough.
//! [`contraction`] takes most corners out of it one by one, and adds shortcuts that keep the
//! distances among the rest. A [`query`] climbs from both ends to the corners that remain, the
//! core, and crosses that with a [`table`] or, where the core stays large, with [`landmarks`].

mod budget;
mod contraction;
mod corners;
mod graph;
mod labels;
mod landmarks;
mod query;
mod routes;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod witness;

use actorpool_worker::{Error, Job};

pub(crate) use self::query::Lookup;
use self::{
    budget::{Budget, Halt},
    corners::Corners,
    graph::{Edge, FAR, Graph},
    landmarks::Landmarks,
    routes::Routes,
    table::Table,
};
use crate::map::Walls;

/// Serves an agent of one cell that has eight moves.
pub(crate) struct Index {
    corners: Corners,
    graph: Graph,
    routes: Routes,
    crossing: Crossing,
}

/// How a query gets across the core.
enum Crossing {
    Table(Table),
    Landmarks(Landmarks),
}

impl Index {
    /// Gives `None` for a map whose index would take too much work or memory, or would not help.
    /// That depends on the walls alone, so all replicas agree.
    pub(crate) fn build(
        walls: &Walls,
        width: u32,
        height: u32,
        job: &Job,
    ) -> Result<Option<Self>, Error> {
        match Self::build_within(walls, width as i16, height as i16, &mut Budget::new(job)) {
            Ok(index) => Ok(Some(index)),
            Err(Halt::NotWorthIt) => Ok(None),
            Err(Halt::Stopped(error)) => Err(error),
        }
    }

    fn build_within(
        walls: &Walls,
        width: i16,
        height: i16,
        budget: &mut Budget,
    ) -> Result<Self, Halt> {
        let mut corners = Corners::find(walls, width, height, budget)?;
        let (graph, routes) = contraction::contract(walls, &mut corners, budget)?;
        if is_open_country(&graph, &corners, budget)? {
            return Err(Halt::NotWorthIt);
        }
        let crossing = if Table::is_affordable(&graph, budget) {
            Crossing::Table(Table::new(&graph, budget)?)
        } else {
            Crossing::Landmarks(Landmarks::new(&graph, &corners, width, height, budget)?)
        };
        Ok(Self { corners, graph, routes, crossing })
    }

    pub(crate) fn size(&self) -> usize {
        let crossing = match &self.crossing {
            Crossing::Table(table) => table.size(),
            Crossing::Landmarks(landmarks) => landmarks.size(),
        };
        size_of::<Self>() + self.corners.size() + self.graph.size() + self.routes.size() + crossing
    }
}

/// Whether the walls are many but hardly lengthen a path. Then every corner leads to many others,
/// which makes a climb slow, while a plain search heads straight for its goal.
fn is_open_country(graph: &Graph, corners: &Corners, budget: &mut Budget) -> Result<bool, Halt> {
    const FEW_CORNERS: usize = 1000;
    /// Paths are longer than without walls by less than one part in so many.
    const SLIGHT_DETOUR: u128 = 500;

    let Some(hub) = graph.hub(budget)?.filter(|_| corners.len() > FEW_CORNERS) else {
        return Ok(false);
    };
    let mut tree = budget.filled(Edge::NONE, graph.core().len())?;
    graph.span_core(hub, &mut tree, budget)?;
    let (mut walked, mut unhindered, mut reached) = (0, 0, 0);
    for (node, back) in graph.core().zip(&tree).filter(|(_, back)| back.cost < FAR) {
        budget.spend(5)?;
        walked += u128::from(back.cost);
        unhindered += u128::from(corners.cell(node).distance(corners.cell(hub)));
        reached += 1;
    }
    budget.free(tree);
    Ok(2 * reached > graph.core().len() && (walked - unhindered) * SLIGHT_DETOUR < unhindered)
}
