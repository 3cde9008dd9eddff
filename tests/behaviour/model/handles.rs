//! The real handles, with their revision types erased so that one list can hold them all.

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::extension::{ExtensionMethod, ExtensionNotification, ExtensionRequest};
use mcp_typestate::protocol::Tool;
use mcp_typestate::revision::{DefaultRevisions, Revision, Revisions, V2025_11_25, V2026_07_28};
use mcp_typestate::{Capability, Client, Error, Policy, extension_method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reference::Call;

#[derive(Capability)]
#[capability(experimental = "echo")]
struct Echo;

#[derive(Serialize, Deserialize)]
struct Ask {}

impl ExtensionRequest for Ask {
    const METHOD: ExtensionMethod = extension_method!("echo/ask");
    type Capability = Echo;
    type Result = Value;
}

#[derive(Serialize, Deserialize)]
struct Tell {}

impl ExtensionNotification for Tell {
    const METHOD: ExtensionMethod = extension_method!("echo/tell");
    type Capability = Echo;
}

/// The capabilities that [`Handle::try_with`] tries, in order.
pub const PROVABLE: [&str; 4] = ["tools", "prompts", "resources", "experimental.echo"];

pub type Outcome = std::pin::Pin<Box<dyn Future<Output = Result<(), Error>>>>;

pub trait Handle {
    /// Tries each of [`PROVABLE`]. A typed client that an earlier try gave is kept, so its type may go stale.
    fn try_with(&mut self) -> [bool; 4];
    fn restrict(&self, policy: Policy) -> Option<Box<dyn Handle>>;
    fn try_revision(&self, revision: Option<Revision>) -> Option<Box<dyn Handle>>;
    fn raw(&self, method: &str, params: Value) -> mcp_typestate::client::Call<Value>;
    /// `None` unless `tools` has been proven.
    fn list_tools(&self) -> Option<mcp_typestate::client::Call<Vec<Tool>>>;
    /// Makes the call through a typed method if there is one, and otherwise as a raw request. `None`
    /// if it can be neither.
    fn call(&self, call: Call) -> Option<Outcome>;
}

struct Clients<V> {
    untyped: Client<(), V>,
    tools: Option<Client<(Tools, ()), V>>,
    prompts: Option<Client<(Prompts, ()), V>>,
    resources: Option<Client<(Resources, ()), V>>,
    echo: Option<Client<(Echo, ()), V>>,
}

pub fn erase<V: Revisions>(untyped: Client<(), V>) -> Box<dyn Handle> {
    Box::new(Clients { untyped, tools: None, prompts: None, resources: None, echo: None })
}

/// The method and the parameters of a call on the wire.
pub fn wire(call: Call) -> (&'static str, Value) {
    match call {
        Call::Tool(name) => ("tools/call", json!({"name": name})),
        Call::Prompt(name) => ("prompts/get", json!({"name": name})),
        Call::Read(uri) => ("resources/read", json!({"uri": uri})),
        Call::Subscribe(uri) => ("resources/subscribe", json!({"uri": uri})),
        Call::Complete(path) => (
            "completion/complete",
            json!({"ref": {"type": "ref/resource", "uri": "file:///{path}"}, "argument": {"name": "path", "value": path}}),
        ),
        Call::SetLevel => ("logging/setLevel", json!({"level": "info"})),
        Call::Ping => ("ping", json!({})),
        Call::GetTask => ("tasks/get", json!({"taskId": "1"})),
        Call::ExtensionRequest => ("echo/ask", json!({})),
        Call::ExtensionNotification => ("echo/tell", json!({})),
        Call::Unknown => ("vendor/anything", json!({})),
    }
}

impl<V: Revisions> Handle for Clients<V> {
    fn try_with(&mut self) -> [bool; 4] {
        fn keep<T, E>(kept: &mut Option<T>, tried: Result<T, E>) -> bool {
            tried.map(|client| *kept = Some(client)).is_ok()
        }
        [
            keep(&mut self.tools, self.untyped.try_with::<Tools>()),
            keep(&mut self.prompts, self.untyped.try_with::<Prompts>()),
            keep(&mut self.resources, self.untyped.try_with::<Resources>()),
            keep(&mut self.echo, self.untyped.try_with::<Echo>()),
        ]
    }

    fn restrict(&self, policy: Policy) -> Option<Box<dyn Handle>> {
        self.untyped.restrict(policy).ok().map(erase)
    }

    fn try_revision(&self, revision: Option<Revision>) -> Option<Box<dyn Handle>> {
        match revision {
            Some(Revision::V2025_11_25) => self.untyped.try_revision::<V2025_11_25>().ok().map(erase),
            Some(_) => self.untyped.try_revision::<V2026_07_28>().ok().map(erase),
            None => self.untyped.try_revision::<DefaultRevisions>().ok().map(erase),
        }
    }

    fn raw(&self, method: &str, params: Value) -> mcp_typestate::client::Call<Value> {
        self.untyped.request_raw(method, params)
    }

    fn list_tools(&self) -> Option<mcp_typestate::client::Call<Vec<Tool>>> {
        Some(self.tools.as_ref()?.tools_list())
    }

    fn call(&self, call: Call) -> Option<Outcome> {
        fn outcome<T: 'static>(call: mcp_typestate::client::Call<T>) -> Outcome {
            Box::pin(async { call.await.map(drop) })
        }
        let typed = match call {
            Call::Tool(name) => self.tools.as_ref().map(|client| outcome(client.tools_call(name, ()))),
            Call::Prompt(name) => self.prompts.as_ref().map(|client| outcome(client.prompts_get(name, ()))),
            Call::Read(uri) => self.resources.as_ref().map(|client| outcome(client.resources_read(uri))),
            Call::ExtensionRequest => return Some(outcome(self.echo.as_ref()?.request(Ask {}))),
            Call::ExtensionNotification => return Some(outcome(self.echo.as_ref()?.notify(Tell {}))),
            _ => None,
        };
        let (method, params) = wire(call);
        typed.or_else(|| Some(outcome(self.raw(method, params))))
    }
}
