//! A closed system is rolled forward and back, with two replicas behind one address and calls running throughout.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::response::{IntoResponse, Response};
use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::{Object, Tool};
use mcp_typestate::server::{Context, HttpService};
use mcp_typestate::transport::Http;
use mcp_typestate::{Client, Error, Lock, Server};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tower_service::Service;

use crate::support::{HANDSHAKE, STATELESS, client, soon, until};

const OLD: usize = 0;
const NEW: usize = 1;

/// The tool `pay`, which takes a call's `id`, the version that the call is `meant` for, and these optional amounts.
fn pay(amounts: &[&str]) -> Value {
    let names = ["id", "meant"].iter().chain(amounts);
    let properties: Object = names.map(|name| (name.to_string(), json!({"type": "integer"}))).collect();
    json!({"name": "pay", "inputSchema": {"type": "object", "properties": properties, "required": ["id", "meant"]}})
}

/// One run of a handler.
struct Run {
    replica: usize,
    meant: usize,
    id: u64,
}

/// A load balancer. It takes the replicas in turn, except that a session stays with its own while that is in service.
struct Balancer {
    replicas: [HttpService; 2],
    in_service: Mutex<&'static [usize]>,
    sessions: Mutex<HashMap<HeaderValue, usize>>,
    turn: AtomicUsize,
}

struct System {
    url: String,
    revision: &'static str,
    definitions: [Value; 2],
    balancer: Arc<Balancer>,
    runs: Arc<Mutex<Vec<Run>>>,
    next_id: Arc<AtomicU64>,
}

/// A client that calls from four tasks until it is stopped.
struct Callers {
    attempts: Arc<AtomicUsize>,
    is_stopped: Arc<AtomicBool>,
    tasks: Vec<JoinHandle<Vec<(u64, Error)>>>,
}

async fn balance(State(balancer): State<Arc<Balancer>>, request: Request) -> Response {
    let in_service = *balancer.in_service.lock().unwrap();
    let session = request.headers().get("mcp-session-id");
    let owner = session.and_then(|id| balancer.sessions.lock().unwrap().get(id).copied());
    let next = || in_service[balancer.turn.fetch_add(1, Ordering::Relaxed) % in_service.len()];
    let replica = owner.filter(|owner| in_service.contains(owner)).unwrap_or_else(next);
    let response = balancer.replicas[replica].clone().call(request).await.unwrap();
    if let Some(id) = response.headers().get("mcp-session-id") {
        balancer.sessions.lock().unwrap().insert(id.clone(), replica);
    }
    response.into_response()
}

impl System {
    async fn start(revision: &'static str, definitions: [Value; 2]) -> Self {
        let runs = Arc::<Mutex<Vec<Run>>>::default();
        let replicas = [OLD, NEW].map(|replica| {
            let runs = Arc::clone(&runs);
            let handler = move |_: Context, arguments: Object| {
                let [id, meant] = ["id", "meant"].map(|key| arguments[key].as_u64().unwrap());
                runs.lock().unwrap().push(Run { replica, meant: meant as usize, id });
                async { Ok("paid") }
            };
            let tool: Tool = serde_json::from_str(&definitions[replica].to_string()).unwrap();
            Server::builder("bank", "1").define_tool(tool, handler).build().unwrap().http()
        });
        let (in_service, sessions) = (Mutex::new(&[OLD][..]), Mutex::default());
        let balancer = Arc::new(Balancer { replicas, in_service, sessions, turn: 0.into() });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let app = axum::Router::new().fallback(balance).with_state(Arc::clone(&balancer));
        tokio::spawn(axum::serve(listener, app).into_future());
        System { url, revision, definitions, balancer, runs, next_id: Arc::default() }
    }

    /// Starts a client whose lock has that version's definition, and accepts compatible changes.
    async fn deploy_client(&self, version: usize) -> Callers {
        let lock = json!({
            "lockVersion": 2, "revision": self.revision, "accept": "compatible",
            "capabilities": ["tools"], "tools": {"pay": self.definitions[version]},
        });
        let builder = client().policy(Lock::parse(&lock.to_string()).unwrap().policy());
        let client: Client<Tools> = builder.connect(Http::new(&self.url)).await.unwrap();
        let (attempts, is_stopped) = (Arc::<AtomicUsize>::default(), Arc::<AtomicBool>::default());
        let caller = |_| {
            let (client, next_id) = (client.clone(), Arc::clone(&self.next_id));
            let (attempts, is_stopped) = (Arc::clone(&attempts), Arc::clone(&is_stopped));
            tokio::spawn(async move {
                let mut failures = Vec::new();
                while !is_stopped.load(Ordering::Relaxed) {
                    let id = next_id.fetch_add(1, Ordering::Relaxed);
                    let outcome = client.tools_call("pay", json!({"id": id, "meant": version})).await;
                    failures.extend(outcome.err().map(|error| (id, error)));
                    attempts.fetch_add(1, Ordering::Relaxed);
                    tokio::task::yield_now().await;
                }
                failures
            })
        };
        let tasks = (0..4).map(caller).collect();
        Callers { attempts, is_stopped, tasks }
    }

    /// Puts these replicas in service, and lets each client make 40 more calls.
    async fn serve_from(&self, replicas: &'static [usize], clients: &[&Callers]) {
        *self.balancer.in_service.lock().unwrap() = replicas;
        for callers in clients {
            let target = callers.attempts.load(Ordering::Relaxed) + 40;
            until(|| callers.attempts.load(Ordering::Relaxed) >= target).await;
        }
    }

    /// Each pair of a replica and the version that one of its calls was meant for.
    fn pairs(&self) -> HashSet<(usize, usize)> {
        self.runs.lock().unwrap().iter().map(|run| (run.replica, run.meant)).collect()
    }

    /// Checks that each call either failed and did not run, or ran once.
    fn assert_each_ran_once_unless(&self, failures: &[(u64, Error)]) {
        let runs = self.runs.lock().unwrap();
        let mut ids: Vec<_> =
            runs.iter().map(|run| run.id).chain(failures.iter().map(|(id, _)| *id)).collect();
        ids.sort_unstable();
        assert!(ids.into_iter().eq(0..self.next_id.load(Ordering::Relaxed)));
    }
}

impl Callers {
    /// Returns the calls that failed.
    async fn stop(self) -> Vec<(u64, Error)> {
        self.is_stopped.store(true, Ordering::Relaxed);
        let failures = soon(futures_util::future::try_join_all(self.tasks)).await.unwrap();
        failures.into_iter().flatten().collect()
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_call_fails_while_a_compatible_change_is_rolled_forward_and_back() {
    for revision in [HANDSHAKE, STATELESS] {
        let system = System::start(revision, [pay(&["cents"]), pay(&["cents", "tip"])]).await;
        // Forward, the servers go first. Back, the clients do.
        let old = system.deploy_client(OLD).await;
        for replicas in [&[OLD][..], &[OLD, NEW], &[NEW]] {
            system.serve_from(replicas, &[&old]).await;
        }
        let new = system.deploy_client(NEW).await;
        system.serve_from(&[NEW], &[&old, &new]).await;
        let mut failures = new.stop().await;
        for replicas in [&[OLD, NEW][..], &[OLD]] {
            system.serve_from(replicas, &[&old]).await;
        }
        failures.extend(old.stop().await);

        assert!(failures.is_empty(), "{revision}: {failures:?}");
        assert_eq!(system.pairs(), [(OLD, OLD), (NEW, OLD), (NEW, NEW)].into());
        system.assert_each_ran_once_unless(&[]);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_handler_runs_a_call_for_the_other_definition_while_a_breaking_change_is_rolled() {
    for revision in [HANDSHAKE, STATELESS] {
        // Either handler would take either client's arguments, so only the definitions tell the calls apart.
        let system = System::start(revision, [pay(&["cents"]), pay(&["euros"])]).await;
        let (old, new) = (system.deploy_client(OLD).await, system.deploy_client(NEW).await);
        for replicas in [&[OLD][..], &[OLD, NEW], &[NEW]] {
            system.serve_from(replicas, &[&old, &new]).await;
        }
        // A refusal sends nothing, so a client of the handshake era learns of a new server only when it lists.
        let late = system.deploy_client(NEW).await;
        for replicas in [&[NEW][..], &[OLD, NEW], &[OLD]] {
            system.serve_from(replicas, &[&old, &new, &late]).await;
        }
        let mut failures = Vec::new();
        for callers in [old, new, late] {
            failures.extend(callers.stop().await);
        }

        assert_eq!(system.pairs(), [(OLD, OLD), (NEW, NEW)].into(), "{revision}");
        assert!(!failures.is_empty());
        for (_, error) in &failures {
            assert!(error.refusal().is_some() && !error.may_have_run(), "{revision}: {error}");
        }
        system.assert_each_ran_once_unless(&failures);
    }
}
