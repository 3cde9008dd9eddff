//! The least that the same messages can cost: one loop at each end, and serde_json into fixed structs.
//!
//! It has no tasks, timeouts, cancellation or checks. The client writes a whole window of requests
//! at once, and the server writes when it has nothing more to read.

use std::borrow::Cow;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::OpenOptions;
use tokio::sync::Mutex;

use super::{Round, pipe};
use crate::cases::{Case, Era, Transport};
use crate::child::Child;
use crate::work::{ECHO, LINE, SEARCH_DESCRIPTION, Search, Work};

#[derive(Serialize, Deserialize)]
struct Request<'a> {
    jsonrpc: &'a str,
    id: usize,
    method: &'a str,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Serialize, Deserialize)]
struct Params<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    arguments: Option<Arguments<'a>>,
    #[serde(borrow, rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Option<&'a RawValue>,
}

#[derive(Serialize, Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    times: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Reply<'a> {
    jsonrpc: &'a str,
    id: usize,
    #[serde(borrow)]
    result: Outcome<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    result_type: Option<&'a str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    content: Option<[Block<'a>; 1]>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<Tool<'a>>>,
}

#[derive(Serialize, Deserialize)]
struct Block<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    text: Cow<'a, str>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    #[serde(borrow)]
    input_schema: &'a RawValue,
}

struct Wire<R, W> {
    reader: BufReader<R>,
    writer: W,
    line: Vec<u8>,
    output: Vec<u8>,
}

pub fn connect(case: Case, era: Era, child: &Child) -> Result<Round> {
    match case.transport {
        Transport::Memory => {
            let (near, far) = pipe();
            tokio::spawn(Wire::new(far.0, far.1).serve(case.work, era));
            round(Wire::new(near.0, near.1), case, era)
        }
        Transport::Stdio | Transport::Proxy => {
            let mut child = child.command()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let (reader, writer) = child.stdout.take().zip(child.stdin.take()).context("no pipes")?;
            round(Wire::new(reader, writer), case, era)
        }
        Transport::Http => bail!("there is no floor over HTTP"),
    }
}

pub async fn serve_stdio(era: Era) -> Result<()> {
    let pipes = OpenOptions::new();
    Wire::new(pipes.open_receiver("/dev/stdin")?, pipes.open_sender("/dev/stdout")?)
        .serve(Work::Echo, era)
        .await
}

fn round<R, W>(wire: Wire<R, W>, case: Case, era: Era) -> Result<Round>
where
    R: AsyncRead + Unpin + Send + 'static,
    W: AsyncWrite + Unpin + Send + 'static,
{
    let meta: Arc<RawValue> = Arc::from(to_raw_value(&json!({
        "io.modelcontextprotocol/protocolVersion": era.revision(),
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "compare", "version": "1.0"},
    }))?);
    let wire = Arc::new(Mutex::new(wire));
    Ok(Box::new(move || {
        let (wire, meta) = (Arc::clone(&wire), (era == Era::Stateless).then(|| Arc::clone(&meta)));
        let task = tokio::spawn(async move { wire.lock().await.ask(case, meta.as_deref()).await });
        Box::pin(async { task.await? })
    }))
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Wire<R, W> {
    fn new(reader: R, writer: W) -> Self {
        Wire {
            reader: BufReader::with_capacity(64 << 10, reader),
            writer,
            line: Vec::new(),
            output: Vec::new(),
        }
    }

    async fn ask(&mut self, case: Case, meta: Option<&RawValue>) -> Result<()> {
        let Case { work, in_flight, requests, .. } = case;
        for first in (0..requests).step_by(in_flight) {
            for id in first..first + in_flight {
                let arguments = Some(Arguments { text: LINE.into(), times: work.times() });
                let (method, params) = match work {
                    Work::List => ("tools/list", Params { name: None, arguments: None, meta }),
                    _ => ("tools/call", Params { name: Some(ECHO), arguments, meta }),
                };
                queue(&mut self.output, &Request { jsonrpc: "2.0", id, method, params })?;
            }
            self.flush().await?;
            for id in first..first + in_flight {
                ensure!(self.read().await?, "the server has gone");
                let reply: Reply<'_> = serde_json::from_slice(&self.line)?;
                ensure!(reply.id == id, "a reply is out of order");
                match work {
                    Work::List => work.check_listed(reply.result.tools.map_or(0, |tools| tools.len()))?,
                    _ => work.check_text(reply.result.content.as_ref().map(|[block]| &*block.text))?,
                }
            }
        }
        Ok(())
    }

    async fn serve(mut self, work: Work, era: Era) -> Result<()> {
        let (names, schema) = (work.tool_names(), to_raw_value(&schemars::schema_for!(Search))?);
        let result_type = (era == Era::Stateless).then_some("complete");
        while self.read().await? {
            let Request { id, params, .. } = serde_json::from_slice(&self.line)?;
            let tools = params.arguments.is_none().then(|| {
                let tool = |name| Tool { name, description: SEARCH_DESCRIPTION, input_schema: &schema };
                names.iter().map(String::as_str).map(tool).collect()
            });
            let content = params.arguments.map(|Arguments { text, times }| {
                let repeated = times.map(|times| text.repeat(times).into());
                [Block { r#type: "text", text: repeated.unwrap_or(text) }]
            });
            queue(
                &mut self.output,
                &Reply { jsonrpc: "2.0", id, result: Outcome { result_type, content, tools } },
            )?;
            if self.reader.buffer().is_empty() {
                self.flush().await?;
            }
        }
        Ok(())
    }

    /// Returns whether there was a line.
    async fn read(&mut self) -> Result<bool> {
        self.line.clear();
        Ok(self.reader.read_until(b'\n', &mut self.line).await? > 0)
    }

    async fn flush(&mut self) -> Result<()> {
        self.writer.write_all(&self.output).await?;
        self.output.clear();
        Ok(())
    }
}

fn queue(output: &mut Vec<u8>, message: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *output, message)?;
    output.push(b'\n');
    Ok(())
}
