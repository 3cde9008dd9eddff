mod bounds;
mod closed;
mod definitions;
mod history;
#[cfg(feature = "validation")]
mod random;
mod schemas;
#[cfg(feature = "validation")]
mod soundness;

use serde_json::{Value, json};

use super::{Difference, Kind, Verdict, compare};

fn parse(text: &str) -> Value {
    serde_json::from_str(&text.replace('\'', "\"")).unwrap_or_else(|error| panic!("{error} in {text}"))
}

fn compare_schemas(field: &str, approved: &Value, live: &Value) -> Vec<Difference> {
    compare(Kind::Tool, &json!({"name": "t", field: approved}), &json!({"name": "t", field: live}))
}

fn worst(differences: &[Difference]) -> Verdict {
    differences.iter().map(|difference| difference.verdict).max().unwrap_or(Verdict::None)
}

/// `verdict rule path example` for each difference, with `prefix` taken off the path.
fn summary(differences: &[Difference], prefix: &str) -> String {
    let line = |Difference { verdict, rule, path, example, .. }: &Difference| {
        let path = path.strip_prefix(prefix).unwrap_or(path);
        let example = example.clone().map(|mut example| {
            example.sort_all_objects();
            format!(" {example}").replace('"', "'")
        });
        format!("{verdict} {rule} {path}{}", example.unwrap_or_default())
    };
    differences.iter().map(line).collect::<Vec<_>>().join("; ")
}

/// Each line of `table` is `approved => live => summary`, with `'` for `"`. No difference is `none`.
fn assert_table(table: &str, prefix: &str, compare: impl Fn(Value, Value) -> Vec<Difference>) {
    let mut wrong = Vec::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let [approved, live, expected] = line.split(" => ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let found = summary(&compare(parse(approved), parse(live)), prefix);
        if found != if expected == "none" { "" } else { expected } {
            wrong.push(format!("{line}\n    found: {found}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[cfg(feature = "validation")]
#[test]
fn an_independent_validator_agrees_with_every_verdict() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, count) = (number("VERDICT_FIRST_SEED").unwrap_or(0), number("VERDICT_SEEDS").unwrap_or(600));
    let (mut verdicts, mut values, mut examples) = (std::collections::BTreeMap::new(), 0, 0);
    for seed in first..first + count {
        // SplitMix64.
        let mut state = seed.wrapping_mul(0x2545_f491_4f6c_dd1d);
        let checked = soundness::check(&mut |bound| {
            state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let mixed = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            ((mixed ^ (mixed >> 31)) % bound as u64) as usize
        });
        let checked = checked.unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
        *verdicts.entry(checked.verdict).or_insert(0) += 1;
        (values, examples) = (values + checked.valid_values, examples + checked.examples);
    }
    println!("{verdicts:?}; {values} valid values were tried, and {examples} examples confirmed");
    assert!(verdicts[&Verdict::Compatible] > count / 5 && examples > count / 10 && values > count * 5);
}
