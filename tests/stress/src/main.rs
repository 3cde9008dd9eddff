//! Runs each scenario in a process of its own, under a cap on memory and time. It needs Linux.
//!
//! `cargo run -p stress` runs all, and `cargo run -p stress -- flood http` those whose names have a word.

mod flood;
mod gauge;
mod http;
mod huge;
mod kill;
mod leak;
mod peers;
mod proxy;
mod scale;
mod server_scale;
mod stall;

use std::pin::Pin;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use tokio::process::Command;

/// Far above every bound, so that a fault ends its own process and not the machine.
const MOST_MEMORY_KIB: usize = 1 << 20;
const MOST_TIME: Duration = Duration::from_secs(240);
/// A thousand clients and their server share one process.
const DESCRIPTORS: usize = 8192;

/// It panics if its bound is broken, and otherwise says what it measured.
type Scenario = fn() -> Pin<Box<dyn Future<Output = String>>>;

const SCENARIOS: &[(&str, Scenario)] = &[
    ("flood-server", || Box::pin(flood::server())),
    ("flood-client", || Box::pin(flood::client())),
    ("flood-lists", || Box::pin(flood::lists())),
    ("huge-line-server", || Box::pin(huge::line_to_server())),
    ("huge-line-client", || Box::pin(huge::line_to_client())),
    ("huge-values", || Box::pin(huge::values())),
    ("leak-memory", || Box::pin(leak::in_memory())),
    ("leak-children", || Box::pin(leak::children())),
    ("kill-stream", || Box::pin(kill::stream())),
    ("kill-child", || Box::pin(kill::child())),
    ("scale-tools", || Box::pin(scale::tools())),
    ("scale-namesakes", || Box::pin(scale::namesakes())),
    ("scale-subscriptions", || Box::pin(server_scale::subscriptions())),
    ("scale-streams", || Box::pin(server_scale::client_streams())),
    ("scale-resource-pages", || Box::pin(server_scale::resource_pages())),
    ("scale-changing-pages", || Box::pin(server_scale::changing_pages())),
    ("scale-proxy", || Box::pin(proxy::many_servers())),
    ("http-flood-server", || Box::pin(http::flood_server())),
    ("http-flood-client", || Box::pin(http::flood_client())),
    ("http-huge-request", || Box::pin(http::huge_request())),
    ("http-huge-reply", || Box::pin(http::huge_reply())),
    ("http-crowd", || Box::pin(http::crowd())),
    ("stall-readers-1x", || Box::pin(stall::readers(1))),
    ("stall-readers-10x", || Box::pin(stall::readers(10))),
    ("stall-replies-1x", || Box::pin(stall::replies(1))),
    ("stall-replies-10x", || Box::pin(stall::replies(10))),
    ("stall-streams-1x", || Box::pin(stall::streams(1))),
    ("stall-streams-10x", || Box::pin(stall::streams(10))),
    ("stall-sessions-1x", || Box::pin(stall::sessions(1))),
    ("stall-sessions-10x", || Box::pin(stall::sessions(10))),
    ("stall-bodies-1x", || Box::pin(stall::bodies(1))),
    ("stall-bodies-10x", || Box::pin(stall::bodies(10))),
];

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["--serve"] => peers::server().serve(mcp_typestate::transport::Stream::stdio()).await.unwrap(),
        ["--serve-tools", server] => proxy::serve_tools(server).await,
        ["--proxy", lock] => proxy::serve_proxy(lock).await,
        ["--die-after", bytes] => kill::serve_and_die(bytes.parse().unwrap()).await,
        ["--scenario", name] => {
            // A panic in any task fails the scenario, even one that the library would contain.
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                report(panic);
                std::process::exit(1);
            }));
            let (_, scenario) = SCENARIOS.iter().find(|(known, _)| known == name).expect("a scenario's name");
            print!("{}", scenario().await);
        }
        words => return run_matching(words).await,
    }
    ExitCode::SUCCESS
}

async fn run_matching(words: &[&str]) -> ExitCode {
    let names = SCENARIOS.iter().map(|(name, _)| *name);
    if let Some(word) = words.iter().find(|word| !names.clone().any(|name| name.contains(**word))) {
        eprintln!("no scenario has `{word}` in its name. They are: {}", names.collect::<Vec<_>>().join(", "));
        return ExitCode::from(2);
    }
    let mut code = ExitCode::SUCCESS;
    for name in names.filter(|name| words.is_empty() || words.iter().any(|word| name.contains(word))) {
        let began = Instant::now();
        let (verdict, text) = match run_capped(name).await {
            Ok(figures) => ("ok", figures),
            Err(cause) => {
                code = ExitCode::FAILURE;
                ("FAILED", cause)
            }
        };
        println!("{verdict:6} {name:20} {:5.1} s  {text}", began.elapsed().as_secs_f64());
    }
    code
}

async fn run_capped(name: &str) -> Result<String, String> {
    let script =
        format!(r#"ulimit -d {MOST_MEMORY_KIB} && ulimit -n {DESCRIPTORS} && exec "$0" --scenario "$1""#);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(std::env::current_exe().unwrap()).arg(name);
    let child = shell.stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(|error| error.to_string())?;
    match tokio::time::timeout(MOST_TIME, child.wait_with_output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(Ok(output)) => Err(output.status.to_string()),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!("it was still running after {MOST_TIME:?}")),
    }
}
