//! Servers that share a store, and a store that is slow or fails.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use mcp_typestate::server::{NewTask, TaskStore, TaskStoreError, TaskWrite};

use super::*;
use crate::support::{ERAS, Random};

#[derive(Clone, Default)]
struct Shared(Arc<Table>);

#[derive(Default)]
struct Table {
    /// The owner and the record of each task.
    tasks: Mutex<HashMap<String, (Option<String>, String)>>,
    is_down: AtomicBool,
    is_silent: AtomicBool,
    /// If set, each operation takes up to 20 ms.
    delays: Mutex<Option<Random>>,
    replaced: AtomicUsize,
}

impl Shared {
    async fn reach(&self) -> Result<(), TaskStoreError> {
        let delay = self.0.delays.lock().unwrap().as_mut().map(|random| random.below(20) as u64);
        if let Some(delay) = delay {
            tokio::time::sleep(Duration::from_millis(delay)).await;
        }
        if self.0.is_silent.load(Relaxed) {
            std::future::pending::<()>().await;
        }
        if self.0.is_down.load(Relaxed) { Err("the password `hunter2` is wrong".into()) } else { Ok(()) }
    }

    fn replica(&self, runs: &Arc<Runs>) -> Server {
        builder(runs).task_store(self.clone()).build().unwrap()
    }

    /// A client of a replica of its own.
    async fn caller(&self, revision: Revision) -> Caller {
        Caller::new(connect_as("ada", &self.replica(&Arc::default())), revision).await
    }
}

impl TaskStore for Shared {
    async fn create(&self, task: NewTask<'_>) -> Result<TaskWrite, TaskStoreError> {
        self.reach().await?;
        self.0.tasks.lock().unwrap().insert(task.id.into(), (task.owner.map(Into::into), task.record.into()));
        Ok(TaskWrite::Stored)
    }

    async fn get(&self, id: &str) -> Result<Option<String>, TaskStoreError> {
        assert!(id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "the store was asked for {id:?}");
        self.reach().await?;
        Ok(self.0.tasks.lock().unwrap().get(id).map(|(_, record)| record.clone()))
    }

    async fn replace(&self, id: &str, old: &str, new: &str) -> Result<TaskWrite, TaskStoreError> {
        self.reach().await?;
        let mut tasks = self.0.tasks.lock().unwrap();
        let Some((_, record)) = tasks.get_mut(id).filter(|(_, record)| record == old) else {
            return Ok(TaskWrite::Conflict);
        };
        *record = new.to_owned();
        self.0.replaced.fetch_add(1, Relaxed);
        Ok(TaskWrite::Stored)
    }

    async fn list(&self, owner: &str) -> Result<Vec<String>, TaskStoreError> {
        self.reach().await?;
        let tasks = self.0.tasks.lock().unwrap();
        Ok(tasks
            .iter()
            .filter(|(_, task)| task.0.as_deref() == Some(owner))
            .map(|(id, _)| id.clone())
            .collect())
    }
}

#[tokio::test(start_paused = true)]
async fn another_replica_reads_lists_and_cancels_a_task() {
    for revision in ERAS {
        let (store, runs) = (Shared::default(), Arc::default());
        let mut first = Caller::new(connect_as("ada", &store.replica(&runs)), revision).await;
        let mut second = store.caller(revision).await;
        let quick = first.start("work", json!({"seconds": 5})).await;
        let slow = first.start("work", json!({"seconds": 999})).await;
        assert_eq!(second.get(&quick).await["statusMessage"], "busy");
        if revision == CORE {
            assert_eq!(
                second.call("tasks/list", json!({})).await["result"]["tasks"].as_array().unwrap().len(),
                2
            );
        } else {
            second
                .send("listen", "subscriptions/listen", json!({"notifications": {"taskIds": [quick]}}))
                .await;
            second.next(|message| message["params"]["status"] == "completed").await;
        }
        assert_eq!(text(&second.outcome(&quick).await), "done");

        second.about("tasks/cancel", &slow).await;
        wait(1).await;
        assert_eq!(runs.counts(), (2, 2));
        assert_error(&second.about("tasks/get", "a *\n").await, -32602, "there is no task");

        let other_server = Server::builder("other", "1").state(runs).task_tool("work", "", work);
        let other_server = other_server.task_store(store).build().unwrap();
        let mut stranger = Caller::new(connect_as("ada", &other_server), revision).await;
        assert_error(&stranger.about("tasks/get", &quick).await, -32602, "there is no task");
    }
}

#[tokio::test(start_paused = true)]
async fn answers_that_reach_two_replicas_at_once_are_both_kept() {
    for seed in 0..20 {
        let store = Shared::default();
        *store.0.delays.lock().unwrap() = Some(Random(seed));
        let id = store.caller(EXTENSION).await.start("interview", json!({})).await;
        let (mut second, mut third) = (store.caller(EXTENSION).await, store.caller(EXTENSION).await);
        wait(1).await;
        tokio::join!(
            second.update(&id, json!({"1-1": accept("Ada")})),
            third.update(&id, json!({"1-2": {"roots": []}}))
        );
        wait(1).await;
        third.update(&id, json!({"2-1": accept("Bob")})).await;
        wait(1).await;
        assert_eq!(text(&second.outcome(&id).await), "Ada 0 Bob", "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_that_races_the_result_is_confirmed_only_if_it_wins() {
    let mut wins = 0;
    for seed in 0..40 {
        let store = Shared::default();
        *store.0.delays.lock().unwrap() = Some(Random(seed));
        let mut second = store.caller(CORE).await;
        let id = store.caller(CORE).await.start("work", json!({"seconds": 1})).await;
        tokio::time::sleep(Duration::from_millis(960 + 2 * seed)).await;
        let has_won = second.about("tasks/cancel", &id).await["error"].is_null();
        wait(1).await;
        assert_eq!(second.get(&id).await["status"], if has_won { "cancelled" } else { "completed" });
        wins += usize::from(has_won);
    }
    assert!((1..40).contains(&wins), "there was no race");
}

#[tokio::test(start_paused = true)]
async fn a_result_is_kept_until_the_store_is_back() {
    for is_silent in [false, true] {
        let (store, runs) = (Shared::default(), Arc::default());
        let fault = if is_silent { &store.0.is_silent } else { &store.0.is_down };
        let mut caller = Caller::to(&store.replica(&runs), EXTENSION).await;
        let id = caller.start("work", json!({"seconds": 1})).await;
        fault.store(true, Relaxed);
        wait(2).await;
        for reply in [caller.about("tasks/get", &id).await, caller.try_start("work", json!({})).await] {
            assert_eq!(
                reply["error"],
                json!({"code": -32603, "message": "the server's task store failed; try again later"})
            );
        }
        assert_eq!(runs.counts(), (1, 1));
        fault.store(false, Relaxed);
        wait(11).await;
        assert_eq!(text(&caller.outcome(&id).await), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_record_is_a_failure_of_the_store() {
    let store = Shared::default();
    let mut caller = store.caller(EXTENSION).await;
    let id = caller.start("work", json!({})).await;
    store.0.tasks.lock().unwrap().get_mut(&id).unwrap().1.truncate(20);
    assert_error(&caller.about("tasks/get", &id).await, -32603, "task store failed");
}

/// Heartbeats are by the wall clock, which cannot be paused.
#[test]
fn a_task_fails_once_its_replica_has_stopped() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let store = Shared::default();
    let id = runtime().block_on(async {
        let limits = limits(|limits| limits.heartbeat_timeout = Duration::from_millis(30));
        let server = builder(&Arc::default()).task_store(store.clone()).task_limits(limits).build().unwrap();
        let mut caller = Caller::new(connect_as("ada", &server), CORE).await;
        let id = caller.start("work", json!({"seconds": 999})).await;
        let heartbeats = async {
            while store.0.replaced.load(Relaxed) < 5 {
                settle().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), heartbeats).await.unwrap();
        id
    });
    let outcome = runtime().block_on(async { store.caller(CORE).await.outcome(&id).await });
    assert_error(&outcome, -32603, "the server that ran this task has stopped");
}
