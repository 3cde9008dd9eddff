//! Single messages that are far too large.

use mcp_typestate::Error;

use crate::gauge::peak_data_under;
use crate::peers::{self, Script, request};

/// The 32 MiB of one message, and 16 for all else.
pub const MOST_MIB: u32 = 48;

/// One line, with 1 GiB between `start` and `end`.
async fn write_line(script: &mut Script, start: &str, end: &str) {
    let piece = "x".repeat(1 << 20);
    script.write(start).await;
    for _ in 0..1024 {
        script.write(&piece).await;
    }
    script.write(&format!("{end}\n")).await;
}

pub async fn line_to_server() -> String {
    let mut script = Script::facing_server(&peers::server()).await;
    // With the id last, all of the line must be scanned to learn whom to tell.
    write_line(&mut script, r#"{"jsonrpc":"2.0","method":"ping","params":{"x":""#, r#""},"id":5}"#).await;
    let reply = script.next().await;
    assert!(reply["id"] == 5 && reply["error"]["message"].to_string().contains("larger than"), "{reply}");
    script.assert_session_goes_on().await;
    peak_data_under(MOST_MIB)
}

pub async fn line_to_client() -> String {
    let (mut script, client) = Script::facing_client().await;
    let call = tokio::spawn(client.prompts_list());
    let end = format!(r#""}},"id":{}}}"#, script.next().await["id"]);
    write_line(&mut script, r#"{"jsonrpc":"2.0","result":{"x":""#, &end).await;
    let outcome = call.await.unwrap();
    assert!(matches!(outcome, Err(Error::LimitExceeded { limit: "message_bytes", .. })), "{outcome:?}");
    script.assert_session_goes_on().await;
    peak_data_under(MOST_MIB)
}

/// Within the limit on size, and 0.2 to 1 GiB if it were parsed.
pub async fn values() -> String {
    let mut script = Script::over(peers::server().in_memory());
    for objects in [300_000, 1_500_000] {
        let many = r#"{"":0},"#.repeat(objects);
        let params = format!(r#"{{"protocolVersion":"2025-11-25","capabilities":{{"x":[{many}0]}}}}"#);
        drop(many);
        script.write(&request(1, "initialize", &params)).await;
        let reply = script.next().await;
        assert!(reply["error"]["message"].to_string().contains("keys and values"), "{reply}");
    }
    script.assert_session_goes_on().await;
    peak_data_under(2 * MOST_MIB)
}
