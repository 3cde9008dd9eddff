//! `calls SET COUNT` calls a tool through one of several sets, against a scripted server in memory.
//! The script appends the markers, the sets, `EXTENSIONS` and `call_through`.

use mcp_typestate::caps::Tools;
use mcp_typestate::revision::V2025_11_25;
use mcp_typestate::transport::{Stream, pair};
use mcp_typestate::{Capability, CapabilitySet, Client, Error, Has, Policy, Provable, ServerSide};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let numbers = std::env::args().skip(1).map(|number| number.parse()).collect::<Result<Vec<_>, _>>()?;
    Ok(call_through(numbers[0], numbers[1]).await?)
}

async fn call<S: Provable<ServerSide, V2025_11_25> + Has<Tools>>(count: usize) -> Result<(), Error> {
    let (near, far) = pair();
    tokio::spawn(serve(far));
    let builder = Client::builder("calls", "1.0").revision::<V2025_11_25>().policy(Policy::allow_all());
    let client = builder.connect::<S>(near).await?;
    for _ in 0..count {
        client.tools_call("echo", ()).await?;
    }
    Ok(())
}

async fn serve(stream: Stream) -> std::io::Result<()> {
    let (reader, mut writer) = stream.into_parts();
    let mut lines = BufReader::new(reader).lines();
    while let Some(line) = lines.next_line().await? {
        let request: Value = serde_json::from_str(&line)?;
        let result = match request["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}, "experimental": serde_json::from_str::<Value>(EXTENSIONS)?},
                "serverInfo": {"name": "scripted", "version": "1.0"},
            }),
            Some("tools/list") => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
            Some("tools/call") => json!({"content": []}),
            _ => continue,
        };
        let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        writer.write_all(format!("{reply}\n").as_bytes()).await?;
    }
    Ok(())
}
