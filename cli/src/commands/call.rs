//! `call`: one tool call, through the same gate as an application's.

use mcp_typestate::caps::Tools;
use mcp_typestate::negotiation::{ItemKind, Reason, Record};
use mcp_typestate::protocol::{CallToolResult, RawJson, RpcError};
use mcp_typestate::{Client, Error};

use crate::failure::{Failure, Outcome};
use crate::page::Page;
use crate::server::{self, Server};
use crate::{args, lock_file, text};

pub async fn run(arguments: args::Call, page: &mut Page) -> Outcome {
    let object = parse(&arguments.arguments)?;
    let server = Server::new(&arguments.target).await?;
    if !server.tool_filter().allows(&arguments.tool) {
        return Err(Failure::refused(format!("the config file leaves out the tool `{}`", arguments.tool))
            .hint("Nothing was sent. To call the tool, include it in that file."));
    }
    let lock = lock_file::read_option(arguments.lock.as_deref(), &arguments.target).await?;
    let policy = super::policy(lock.as_ref(), arguments.target.revision, server.tool_filter());
    let connected = server.connect(policy, &server.declared(lock.as_ref())).await;
    let client = connected.map_err(|error| Failure::from(&error))?;
    if arguments.lock.is_none() {
        server.wait_for_tools(&client, &[&arguments.tool]).await;
    }
    let result = call(&client, &arguments.tool, object).await;
    let record = client.record();
    client.close().await;
    server::show_warnings(&record);

    let result = result.map_err(|error| explained(error, &record))?;
    if arguments.json {
        page.json(&result)?
    } else {
        show(page, &result)?
    }
    if result.failed() {
        return Err(Failure::peer(format!("the tool `{}` reported a failure", arguments.tool)));
    }
    Ok(())
}

/// The text is kept, so that a number reaches the server with all its digits.
fn parse(json: &str) -> Outcome<RawJson> {
    let example = r#"pass an object in the shell's quotes, such as '{"path": "a.txt"}' or '{}'"#;
    let invalid = |error| Failure::usage(format!("the tool's arguments are not JSON: {error}; {example}"));
    let object: RawJson = serde_json::from_str(json).map_err(invalid)?;
    if !object.as_str().starts_with('{') {
        return Err(Failure::usage(format!("the tool's arguments are not an object; {example}")));
    }
    Ok(object)
}

async fn call(client: &Client<()>, tool: &str, arguments: RawJson) -> Result<CallToolResult, Error> {
    client.try_with::<Tools>()?.tools_call(tool, arguments).await
}

fn explained(error: Error, record: &Record) -> Failure {
    let hint = match (&error, error.refusal().filter(|refusal| refusal.kind == ItemKind::Tool)) {
        (Error::Interrupted(_), _) => return error.into(),
        (_, Some(refusal)) if record.listed.tool(&refusal.name).is_none() => {
            let usable = text::names(record.decision.tools.allowed.iter().map(String::as_str));
            format!("Nothing was sent. The tools that can be called: {usable}.")
        }
        (_, Some(refusal)) if refusal.reason == Reason::ArgumentsNotApproved => {
            "Nothing was sent. Correct the arguments, or review the tool and approve it as it is now."
                .to_owned()
        }
        (_, Some(_)) => {
            "Nothing was sent. Review the tool, and approve it with `mcp-typestate lock FILE --allow NAME`."
                .to_owned()
        }
        (Error::Rpc(RpcError { data: Some(data), .. }), _) => format!("data: {data}"),
        _ => return error.into(),
    };
    Failure::from(error).hint(hint)
}

fn show(page: &mut Page, result: &CallToolResult) -> Outcome {
    for block in &result.content {
        match block.as_text() {
            Some(text) => page.prose(text),
            None => page.json(block)?,
        }
    }
    match &result.structured_content {
        Some(structured) if result.content.is_empty() => page.json(structured),
        _ => Ok(()),
    }
}
