//! Runs the same work through mcp-typestate, rmcp and a bare serde_json loop, in interleaved rounds.
//!
//! docs/performance.md has the figures, and every setting that bears on them.

mod cases;
mod child;
mod contenders;
mod measure;
mod report;
mod work;

use anyhow::{Result, bail, ensure};
use lexopt::{Arg, ValueExt};

use cases::{CASES, Era};
use contenders::Contender;

#[global_allocator]
static ALLOCATOR: alloc_counter::AllocCounterSystem = alloc_counter::AllocCounterSystem;

const USAGE: &str = "\
usage: compare [--json] [--case NAME] [--revision REVISION] [--only CONTENDER] [--rounds N]

  --json       one JSON object per case and revision, in place of a table
  --case       call, call-64, locked-20, locked-200, list-200,
               stdio-64, stdio, proxy-64, proxy, large or http-64
  --revision   2025-11-25 or 2026-07-28
  --only       one contender, such as `ours`, for a profiler
  --rounds     how many rounds the median is taken of (15)";

struct Options {
    json: bool,
    case: Option<String>,
    revision: Option<String>,
    only: Option<String>,
    rounds: usize,
}

fn main() -> Result<()> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    if let Some(assignment) = child::Assignment::of_this_process()? {
        return runtime()?.block_on(assignment.serve());
    }
    let options = Options::parse()?;
    let is_chosen = |choice: &Option<String>, name: &str| choice.as_ref().is_none_or(|choice| choice == name);
    let mut has_run = false;
    for case in CASES.iter().filter(|case| is_chosen(&options.case, case.name)) {
        for era in Era::BOTH.into_iter().filter(|era| is_chosen(&options.revision, era.revision())) {
            let mut contenders = Contender::of(case);
            contenders.retain(|contender| is_chosen(&options.only, contender.name()));
            if contenders.is_empty() {
                continue;
            }
            let costs = measure::compare(&runtime()?, case, era, &contenders, options.rounds)?;
            if options.json {
                println!("{}", report::json(case, era, &costs));
            } else {
                println!("{}", report::table(case, era, &costs));
            }
            has_run = true;
        }
    }
    ensure!(has_run, "no case has that name, revision and contender\n\n{USAGE}");
    Ok(())
}

impl Options {
    fn parse() -> Result<Self> {
        let mut options = Options { json: false, case: None, revision: None, only: None, rounds: 15 };
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Arg::Long("json") => options.json = true,
                Arg::Long("case") => options.case = Some(parser.value()?.string()?),
                Arg::Long("revision") => options.revision = Some(parser.value()?.string()?),
                Arg::Long("only") => options.only = Some(parser.value()?.string()?),
                Arg::Long("rounds") => options.rounds = parser.value()?.parse()?,
                Arg::Long("help") | Arg::Short('h') => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                other => bail!("{}\n\n{USAGE}", other.unexpected()),
            }
        }
        ensure!(options.rounds > 0, "--rounds must be at least 1");
        Ok(options)
    }
}
