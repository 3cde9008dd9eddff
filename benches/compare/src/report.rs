//! One case's costs, for a program or for a person.

use serde_json::{Value, json};

use crate::cases::{Case, Era};
use crate::contenders::Contender;
use crate::measure::Cost;

pub fn json(case: &Case, era: Era, costs: &[(Contender, Cost)]) -> Value {
    let mut line = json!({"case": case.name, "revision": era.revision()});
    for (contender, cost) in costs {
        let figures = [
            ("cpu_us", Some(cost.cpu_us)),
            ("wall_us", Some(cost.wall_us)),
            ("allocations", cost.allocations),
        ];
        for (unit, figure) in figures {
            if let Some(figure) = figure {
                line[format!("{}_{unit}", contender.name())] = json!((figure * 100.0).round() / 100.0);
            }
        }
    }
    line
}

pub fn table(case: &Case, era: Era, costs: &[(Contender, Cost)]) -> String {
    let ours = costs.iter().find(|(contender, _)| *contender == Contender::Ours).map(|(_, cost)| cost.cpu_us);
    let title = format!("{} at {}", case.name, era.revision());
    let mut table =
        format!("{title:<24}{:>10}{:>10}{:>13}{:>12}\n", "CPU µs", "wall µs", "allocations", "CPU ÷ ours");
    for (contender, Cost { cpu_us, wall_us, allocations }) in costs {
        let allocations = allocations.map(|count| format!("{count:.1}")).unwrap_or_default();
        let ratio = ours.map(|ours| format!("{:.2}", cpu_us / ours)).unwrap_or_default();
        table +=
            &format!("  {:<22}{cpu_us:>10.1}{wall_us:>10.1}{allocations:>13}{ratio:>12}\n", contender.name());
    }
    table
}
