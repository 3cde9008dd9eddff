//! Runs the example against a real Redis. Each test starts its own, so `redis-server` must be on `PATH`.

use std::error::Error;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Stdio;
use std::time::Duration;

use mcp_typestate::caps::{TasksCancel, TasksExtension, TasksList, TasksRequestsToolsCall, Tools};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::protocol::{ElicitResult, TaskStatus};
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, NoArguments, TaskLimits, TaskStore, TaskWrite};
use mcp_typestate::transport::{Http, pair};
use mcp_typestate::{Client, Policy, Server};
use redis_tasks::RedisStore;
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader, sink};
use tokio::process::{Child, Command};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

struct Redis {
    url: String,
    _process: Child,
    _folder: TempDir,
}

impl Redis {
    /// It listens only on loopback, and saves nothing.
    async fn start() -> Outcome<Self> {
        let mut log = String::new();
        // Redis cannot choose a free port itself, and another process may take ours before Redis does.
        for _ in 0..5 {
            let folder = tempfile::tempdir()?;
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port().to_string();
            let mut command = Command::new("redis-server");
            command.args(["--bind", "127.0.0.1", "--port", &port, "--save", ""]).current_dir(&folder);
            let process = command.stdout(Stdio::piped()).kill_on_drop(true).spawn();
            let mut process =
                process.map_err(|error| format!("install redis-server, which did not start: {error}"))?;
            let mut output = BufReader::new(process.stdout.take().ok_or("no pipe")?);
            log.clear();
            while output.read_line(&mut log).await? > 0 {
                if log.contains("Ready to accept connections") {
                    tokio::spawn(async move { tokio::io::copy(&mut output, &mut sink()).await });
                    return Ok(Redis {
                        url: format!("redis://127.0.0.1:{port}/"),
                        _process: process,
                        _folder: folder,
                    });
                }
            }
        }
        Err(format!("redis-server exited: {log}").into())
    }

    /// Starts the example as a process, and returns that and its URL.
    async fn replica(&self) -> Outcome<(Child, String)> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_redis-tasks"));
        let mut process = command.args([&self.url, "0"]).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let url = BufReader::new(process.stdout.take().ok_or("no pipe")?).lines().next_line().await?;
        Ok((process, url.ok_or("the replica did not start")?))
    }
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) -> Outcome {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    Ok(tokio::time::timeout(Duration::from_secs(60), waiting).await?)
}

/// A client whose user always wants `tea`.
fn client(revision: Revision, tea: &'static str) -> ClientBuilder<Policy> {
    Client::builder("test", "1")
        .policy(Policy::allow_all().revision(revision))
        .on_elicitation_form(move |_| async move { Ok(ElicitResult::accept(json!({"tea": tea}))) })
}

macro_rules! across_replicas {
    ($test:ident: $revision:ident, $system:ident, $cancel:ident) => {
        #[tokio::test]
        async fn $test() -> Outcome {
            type Needs = (Tools, $system, $cancel);
            let redis = Redis::start().await?;
            let ((mut process, first), (_process, second)) = (redis.replica().await?, redis.replica().await?);
            let first = client(Revision::$revision, "Assam").connect::<Needs>(Http::new(first)).await?;
            let second = client(Revision::$revision, "Sencha").connect::<Needs>(Http::new(second)).await?;

            // The first replica runs the handler, and the second takes the answer and gives the result.
            let started = first.tools_call_as_task::<$system>("brew", json!({"seconds": 1})).await?;
            let task = second.task::<$system>(started.id().ok_or("no task")?);
            assert_eq!(task.result().await?.text(), "Your Sencha is ready.");

            let slow = first.tools_call_as_task::<$system>("brew", json!({"seconds": 999})).await?;
            second.task::<$system>(slow.id().ok_or("no task")?).cancel().await?;
            assert_eq!(slow.state().await?.status, TaskStatus::Cancelled);

            process.kill().await?;
            assert_eq!(task.result().await?.text(), "Your Sencha is ready.");
            Ok(())
        }
    };
}

across_replicas!(a_task_of_2025_is_finished_on_another_replica: V2025_11_25, TasksRequestsToolsCall, TasksCancel);
across_replicas!(a_task_of_the_extension_is_finished_on_another_replica: V2026_07_28, TasksExtension, TasksExtension);

/// Connects as `caller` to a replica of its own, in this process.
async fn connect_as(
    caller: &'static str,
    redis: &Redis,
    limits: TaskLimits,
) -> Outcome<Client<(Tools, TasksRequestsToolsCall, TasksList)>> {
    let server =
        Server::builder("s", "1").task_tool("t", "", |_: Context, _: NoArguments| async { Ok("done") });
    let server = server.task_store(RedisStore::connect(&redis.url).await?).task_limits(limits).build()?;
    let (ours, theirs) = pair();
    tokio::spawn(async move { server.serve_as(caller, ours).await });
    Ok(client(Revision::V2025_11_25, "").connect(theirs).await?)
}

#[tokio::test]
async fn the_limits_and_the_lists_hold_across_replicas() -> Outcome {
    let (redis, mut limits) = (Redis::start().await?, TaskLimits::default());
    (limits.tasks, limits.tasks_per_caller) = (3, 2);
    for (caller, has_room, listed) in
        [("ada", true, 1), ("ada", true, 2), ("ada", false, 2), ("bob", true, 1), ("bob", false, 1)]
    {
        let client = connect_as(caller, &redis, limits).await?;
        match client.tools_call_as_task::<TasksRequestsToolsCall>("t", ()).await {
            Ok(task) => assert_eq!((has_room, &*task.result().await?.text()), (true, "done")),
            Err(error) => assert!(!has_room && error.to_string().contains("at its limit"), "{error}"),
        }
        assert_eq!(client.tasks_list().await?.len(), listed);
    }
    Ok(())
}

#[tokio::test]
async fn an_expired_task_frees_its_place_and_leaves_no_key() -> Outcome {
    let (redis, mut limits) = (Redis::start().await?, TaskLimits::default());
    (limits.tasks, limits.ttl) = (1, Duration::from_secs(1));
    let client = connect_as("ada", &redis, limits).await?;
    let start = || client.tools_call_as_task::<TasksRequestsToolsCall>("t", ());
    start().await?;
    eventually(async || start().await.is_ok()).await?;
    let mut connection = redis::Client::open(&*redis.url)?.get_multiplexed_async_connection().await?;
    eventually(async || {
        redis::cmd("DBSIZE").query_async(&mut connection).await.is_ok_and(|keys: u64| keys == 0)
    })
    .await
}

#[tokio::test]
async fn a_record_is_replaced_only_if_it_has_not_changed() -> Outcome {
    let redis = Redis::start().await?;
    let client = connect_as("ada", &redis, TaskLimits::default()).await?;
    let task = client.tools_call_as_task::<TasksRequestsToolsCall>("t", ()).await?;
    task.result().await?;
    let (store, id) = (RedisStore::connect(&redis.url).await?, task.id().ok_or("no task")?);
    let old = store.get(id).await.unwrap().unwrap();
    assert_eq!(store.replace(id, &old, "first").await.unwrap(), TaskWrite::Stored);
    assert_eq!(store.replace(id, &old, "second").await.unwrap(), TaskWrite::Conflict);
    assert_eq!(store.replace("absent", "", "third").await.unwrap(), TaskWrite::Conflict);
    assert_eq!(store.get(id).await.unwrap().as_deref(), Some("first"));
    Ok(())
}
