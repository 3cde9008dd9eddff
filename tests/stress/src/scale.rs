//! Ten times the tools cost about ten times as much, counted in allocations and in allocated bytes.

use mcp_typestate::caps::Tools;
use mcp_typestate::negotiation::{Advertisement, negotiate};
use mcp_typestate::protocol::{Object, RawJson, Tool};
use mcp_typestate::server::Context;
use mcp_typestate::{Lock, Policy, Proof, Server};
use serde_json::json;

use crate::gauge::allocated;
use crate::peers::{self, ERAS};

/// Buffers double as they grow, so bytes come in steps. Quadratic work would give 100.
const MOST_RATIO: [f64; 2] = [11.0, 16.0];

/// Allocations and bytes, by step.
#[derive(Default)]
struct Costs(Vec<(&'static str, [usize; 2])>);

impl Costs {
    async fn of<T>(&mut self, step: &'static str, work: impl Future<Output = T>) -> T {
        let before = allocated();
        let outcome = work.await;
        let spent = allocated() - before;
        self.0.push((step, [spent.allocations + spent.reallocations, spent.bytes_allocated]));
        outcome
    }

    fn ratios_to(&self, tenth: &Costs) -> String {
        let ratio = |((step, ours), (_, theirs)): (&(_, [usize; 2]), &(_, [usize; 2]))| {
            let [count, bytes] = [0, 1].map(|index| ours[index] as f64 / theirs[index] as f64);
            let text = format!("{step} {count:.1}/{bytes:.1}");
            assert!(count < MOST_RATIO[0] && bytes < MOST_RATIO[1], "{text}");
            text
        };
        self.0.iter().zip(&tenth.0).map(ratio).collect::<Vec<_>>().join(", ")
    }
}

pub async fn tools() -> String {
    let mut ratios = Vec::new();
    for revision in ERAS {
        let (few, many) = (life_cycle(revision, 200).await, life_cycle(revision, 2000).await);
        ratios.push(format!("{revision}: {}", many.ratios_to(&few)));
    }
    format!("allocations/bytes of 2,000 tools over 200, {}", ratios.join("; "))
}

fn server(count: usize, description: &str) -> Server {
    let schema =
        json!({"type": "object", "properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}});
    let add = |builder: mcp_typestate::server::ServerBuilder, index| {
        let tool = Tool::new(format!("tool_{index:04}"), schema.clone()).description(description);
        builder.define_tool(tool, |_: Context, _: Object| async { Ok(()) })
    };
    (0..count).fold(Server::builder("s", "1"), add).build().unwrap()
}

async fn life_cycle(revision: mcp_typestate::revision::Revision, count: usize) -> Costs {
    let (mut costs, old, new) = (Costs::default(), server(count, "old"), server(count, "new"));
    let client =
        costs.of("connect", peers::client(revision).connect::<Tools>(old.in_memory())).await.unwrap();
    assert_eq!(costs.of("list", client.tools_list()).await.unwrap().len(), count);
    let lock = async { Lock::parse(&Lock::new(&client.record(), |_| true).unwrap().to_json()).unwrap() };
    let lock = costs.of("lock", lock).await;

    let locked = || peers::client(revision).policy(lock.policy());
    let drift = async { lock.drift(&locked().connect::<Tools>(new.in_memory()).await.unwrap().record()) };
    assert_eq!(costs.of("drift", drift).await.len(), count);
    let approving = locked().ask_approval(|_| async { true }).connect::<Tools>(new.in_memory());
    assert_eq!(costs.of("approve", approving).await.unwrap().record().decision.tools.allowed.len(), count);
    costs
}

/// A large tool is replaced by many small ones with its name.
pub async fn namesakes() -> String {
    async fn relist(count: usize) -> Costs {
        let large = Tool::new("t", RawJson::from(json!({"enum": vec!["value"; count]})));
        let mut costs = Costs::default();
        let server = Advertisement::from_initialize_result(&peers::greeting()).with_tools([large]);
        let work = async { server.with_tools(vec![Tool::new("t", json!({})); count]) };
        let proof: Proof<()> = negotiate(&costs.of("list", work).await, &Policy::allow_all()).unwrap();
        assert!(proof.record().listed.tool("t").is_some());
        costs
    }
    let (few, many) = (relist(200).await, relist(2000).await);
    format!("allocations/bytes of 2,000 namesakes over 200, {}", many.ratios_to(&few))
}
