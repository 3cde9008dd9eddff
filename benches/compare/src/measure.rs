//! Interleaved rounds, and their medians.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::time::ClockId;
use tokio::runtime::Runtime;

use crate::cases::{Case, Era};
use crate::child::Child;
use crate::contenders::{Contender, Round};

/// What one request costs.
#[derive(Clone, Copy)]
pub struct Cost {
    /// User and system time of both ends, and of a proxy between them.
    pub cpu_us: f64,
    pub wall_us: f64,
    /// Allocations and reallocations of both ends. Not known where one end is another process.
    pub allocations: Option<f64>,
}

/// One contender's connection, which stays open for all its rounds.
struct Lane {
    round: Round,
    child_clocks: Vec<ClockId>,
    costs: Vec<Cost>,
}

/// The median cost of each contender. They take turns, so that a busy spell falls on all alike.
pub fn compare(
    runtime: &Runtime,
    case: &Case,
    era: Era,
    contenders: &[Contender],
    rounds: usize,
) -> Result<Vec<(Contender, Cost)>> {
    let _context = runtime.enter();
    let open = |contender: &Contender| {
        runtime
            .block_on(Lane::open(*contender, *case, era))
            .with_context(|| format!("{} failed in {} at {}", contender.name(), case.name, era.revision()))
    };
    let mut lanes = contenders.iter().map(open).collect::<Result<Vec<_>>>()?;
    for round in 0..rounds {
        for turn in 0..contenders.len() {
            lanes[(round + turn) % contenders.len()].run(runtime, case.requests)?;
        }
    }
    Ok(contenders.iter().copied().zip(lanes.iter().map(Lane::median)).collect())
}

impl Lane {
    /// Connects, and runs one round that does not count.
    async fn open(contender: Contender, case: Case, era: Era) -> Result<Self> {
        let child = Child::new(contender, era)?;
        let round = contender.connect(case, era, &child).await?;
        round().await?;
        Ok(Lane { round, child_clocks: child.clocks()?, costs: Vec::new() })
    }

    fn run(&mut self, runtime: &Runtime, requests: usize) -> Result<()> {
        let (cpu_before, began) = (self.cpu_time()?, Instant::now());
        let ((allocations, reallocations, _), outcome) =
            alloc_counter::count_alloc(|| runtime.block_on((self.round)()));
        let (wall, cpu) = (began.elapsed(), self.cpu_time()? - cpu_before);
        outcome?;
        let each = |total: f64| total / requests as f64;
        self.costs.push(Cost {
            cpu_us: each(cpu.as_secs_f64() * 1e6),
            wall_us: each(wall.as_secs_f64() * 1e6),
            allocations: self.child_clocks.is_empty().then(|| each((allocations + reallocations) as f64)),
        });
        Ok(())
    }

    fn cpu_time(&self) -> Result<Duration> {
        let clocks = [ClockId::CLOCK_PROCESS_CPUTIME_ID].into_iter().chain(self.child_clocks.iter().copied());
        clocks.map(|clock| Ok(Duration::from(clock.now()?))).sum()
    }

    fn median(&self) -> Cost {
        let of = |figure: fn(&Cost) -> Option<f64>| {
            let mut figures: Vec<_> = self.costs.iter().filter_map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures.get(figures.len() / 2).copied()
        };
        Cost {
            cpu_us: of(|cost| Some(cost.cpu_us)).unwrap_or(f64::NAN),
            wall_us: of(|cost| Some(cost.wall_us)).unwrap_or(f64::NAN),
            allocations: of(|cost| cost.allocations),
        }
    }
}
