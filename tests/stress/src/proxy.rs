//! The proxy's memory with many servers, each in a process of its own.

use std::path::Path;

use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::{Object, Tool};
use mcp_typestate::server::Context;
use mcp_typestate::transport::Stream;
use mcp_typestate::{Lock, LockFile, ProjectLock, Server};
use mcp_typestate_host::Host;
use serde_json::json;

use crate::gauge;
use crate::peers::{self, ERAS, this_program};

const SERVERS: usize = 50;
const TOOLS: usize = 100;
/// With the 12 MiB of code of a release build, that keeps the whole process under 64 MiB.
const MOST_MIB: u32 = 51;

/// Half of the servers are locked in each era. The client lists all the tools, and calls one of each server.
pub async fn many_servers() -> String {
    let mut project = ProjectLock::default();
    for index in 0..SERVERS {
        let name = format!("server{index}");
        let client =
            peers::client(ERAS[index % 2]).connect::<Tools>(server(&name).in_memory()).await.unwrap();
        project.insert(name, Lock::new(&client.survey().await.unwrap(), |_| true).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mcp.lock");
    std::fs::write(&file, project.to_json()).unwrap();

    let proxy = this_program(&["--proxy", file.to_str().unwrap()]);
    let client = peers::client(ERAS[0]).connect::<Tools>(proxy).await.unwrap();
    let tools = client.tools_list().await.unwrap();
    assert_eq!(tools.len(), SERVERS * TOOLS);
    for index in 0..SERVERS {
        let result = client.tools_call(format!("server{index}__tool7"), json!({"query": "x"})).await.unwrap();
        assert_eq!(result.text(), format!("server{index}"));
    }
    let pid = std::fs::read_to_string(file.with_extension("pid")).unwrap();
    let (peak, bytes) =
        (gauge::peak_data_of_under(&pid, MOST_MIB), json!(tools).to_string().len() / tools.len());
    client.close().await;
    format!("{SERVERS} servers with {TOOLS} tools of {bytes} bytes each, the proxy's {peak}")
}

pub async fn serve_tools(name: &str) {
    server(name).serve(Stream::stdio()).await.unwrap();
}

/// It writes its process id beside the `lock` file.
pub async fn serve_proxy(lock: &str) {
    std::fs::write(Path::new(lock).with_extension("pid"), std::process::id().to_string()).unwrap();
    let builder = (0..SERVERS).map(|index| format!("server{index}")).fold(
        Host::builder("stress", "1"),
        |builder, name| {
            builder.require([&name]).server(name.clone(), move || this_program(&["--serve-tools", &name]))
        },
    );
    builder.proxy(LockFile::read(lock).unwrap()).await.unwrap().serve(Stream::stdio()).await.unwrap();
}

/// No two tools have the same text. Each answers with the server's `name`.
fn server(name: &str) -> Server {
    let mut builder = Server::builder(name, "1");
    for index in 0..TOOLS {
        let about =
            |what: &str| format!("{what} in the collection {index} of {name}, as its owner has set it up.");
        let schema = json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": about("The words to look for")},
                "limit": {"type": "integer", "minimum": 1, "description": about("The most documents to return")},
                "tags": {"type": "array", "items": {"type": "string"}, "description": about("Tags to require")},
                "order": {"enum": ["best", "newest"], "description": about("How to sort the documents")},
            },
            "required": ["query"],
        });
        let tool = Tool::new(format!("tool{index}"), schema).description(about("Finds documents").repeat(2));
        let name = name.to_owned();
        builder =
            builder.define_tool(tool, move |_: Context, _: Object| std::future::ready(Ok(name.clone())));
    }
    builder.build().unwrap()
}
